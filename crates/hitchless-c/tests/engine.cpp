// The example engine, on Mesa's OpenGL and real content. With PICTURES set to a folder, it saves what it has
// drawn there.

#include "../examples/opengl/engine.hpp"

#include <doctest/doctest.h>

#include <filesystem>

namespace {

using Pixels = std::vector<uint8_t>;

template <class F>
void until(Engine& engine, F holds) {
    for (; !holds(); std::this_thread::sleep_for(std::chrono::milliseconds(1))) engine.update();
}

void enter(Engine& engine, const std::string& scene) {
    const auto load = engine.streamer.load_scene(scene);
    until(engine, [&] { return load.is_done(); });
    REQUIRE(load.info().status == HL_OK);
    CHECK(load.info().problems == std::string());
}

std::string sample_path(const std::string& name) {
    const bool is_binary = name != "TextureTransformTest";
    return "conformance/khronos/" + name + (is_binary ? "/glTF-Binary/" : "/glTF/") + name +
           (is_binary ? ".glb" : ".gltf");
}

Pixels picture(const Engine& engine, const std::string& name) {
    engine.draw();
    if (const char* folder = std::getenv("PICTURES")) save(folder + ("/" + name + ".ppm"));
    return read_pixels();
}

// How many pixels have much more of one channel than of the other two.
int count_pure(const Pixels& pixels, size_t channel) {
    int count = 0;
    for (size_t at = 0; at < pixels.size(); at += 4)
        count += pixels[at + channel] >
                 80 + std::max(pixels[at + (channel + 1) % 3], pixels[at + (channel + 2) % 3]);
    return count;
}

int count_different(const Pixels& one, const Pixels& other) {
    int count = 0;
    for (size_t at = 0; at < one.size(); at += 4) count += std::abs(one[at] - other[at]) > 8;
    return count;
}

}  // namespace

TEST_CASE("every level of a texture on the GPU is what was decoded") {
    Engine engine(CORPUS, true);
    enter(engine, "heavy/Avocado/Avocado.gltf");
    const hl_texture texture =
        engine.streamer.load("heavy/Avocado/Avocado.gltf").material_texture(0, HL_SLOT_BASE_COLOR).texture();
    GLuint framebuffer = 0;
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    const uint8_t* decoded = texture.data;
    for (uint32_t level = 0; level < texture.levels; level++) {
        glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture.gpu,
                               GLint(level));
        const Pixels pixels =
            read_pixels(std::max(texture.width >> level, 1U), std::max(texture.height >> level, 1U));
        CHECK(std::equal(pixels.begin(), pixels.end(), decoded));
        decoded += pixels.size();
    }
    glDeleteFramebuffers(1, &framebuffer);
    CHECK(texture.levels > 10);
}

TEST_CASE("samplers and culling pass TextureSettingsTest, which shows red for a failure") {
    Engine engine(CORPUS);
    engine.direction = {0, 0, 1};
    enter(engine, sample_path("TextureSettingsTest"));
    const Pixels pixels = picture(engine, "TextureSettingsTest");
    CHECK(count_pure(pixels, 0) == 0);
    CHECK(count_pure(pixels, 1) > 2000);
}

TEST_CASE("UV transforms pass TextureTransformTest") {
    Engine engine(CORPUS);
    engine.direction = {0, 0, 1};
    enter(engine, sample_path("TextureTransformTest"));
    const Pixels pixels = picture(engine, "TextureTransformTest");
    const auto at = [&](size_t x, size_t y) {
        const uint8_t* pixel = &pixels[4 * ((SIDE - 1 - y) * SIDE + x)];
        return std::array{pixel[0] > 100, pixel[1] > 100, pixel[2] > 100};
    };
    // The offsets show green, blue and cyan, and each black arrow reaches its green mark.
    CHECK((at(62, 108) == std::array{false, true, false} && at(165, 108) == std::array{false, false, true}));
    CHECK((at(274, 108) == std::array{false, true, true}));
    for (const auto& [x, y] : {std::pair{72, 268}, {186, 235}, {291, 252}})
        CHECK((at(x, y) == std::array{false, false, false}));
}

TEST_CASE("all of SimpleInstancing's instances are drawn") {
    Engine engine(CORPUS);
    enter(engine, sample_path("SimpleInstancing"));
    const Pixels pixels = picture(engine, "SimpleInstancing");
    CHECK(engine.draw() == 125);
    fill(0, 0, SIDE, SIDE, {0.5, 0.6, 0.7});
    CHECK(count_different(pixels, read_pixels()) > SIDE * SIDE / 10);
}

TEST_CASE("a skin walks and morph targets move, and each comes round again") {
    for (const auto& [name, animation] : {std::pair{"Fox", 1}, {"AnimatedMorphCube", 0}}) {
        Engine engine(CORPUS);
        engine.direction = {2, 0.5, 1};
        enter(engine, sample_path(name));
        const float duration = engine.streamer.load(sample_path(name)).animation(animation).duration;
        engine.animation = std::to_string(animation);
        const auto at = [&, name = std::string(name)](float share) {
            engine.time = share * duration;
            return picture(engine, name + "-" + std::to_string(int(100 * share)));
        };
        const Pixels first = at(0.25);
        CHECK(count_different(first, at(0.75)) > 1000);
        CHECK(count_different(first, at(1.25)) < 20);
    }
}

TEST_CASE("the music that the speaker plays is the file's sound") {
    Engine engine(CORPUS);
    engine.play_music("audio/music/level_music.ogg");
    Speaker& speaker = engine.speaker.value();  // NOLINT(bugprone-unchecked-optional-access)
    const hitchless::Asset whole = engine.streamer.load("audio/music/level_music.ogg");
    until(engine, [&] { return speaker.position() > speaker.format().sample_rate && whole.is_done(); });
    const std::vector<float>& played = speaker.stop();
    const hl_sound sound = whole.sound();
    const size_t count = std::min(played.size(), sound.frames * sound.channels);
    CHECK((count > sound.sample_rate && std::equal(played.data(), played.data() + count, sound.samples)));
}

TEST_CASE("a cooked world streams within its GPU budget, by the uploader's own count") {
    const auto fly = [](uint64_t budget, const std::string& name) {
        Engine engine(WORLD);
        engine.streamer.start_streaming();
        engine.streamer.set_gpu_budget(budget);
        engine.eye = {150, 25, 0};
        enter(engine, "scenes/island.scene.json");
        for (const glm::vec3 eye : {glm::vec3(0, 25, 150), glm::vec3(-130, 25, 0)}) {
            engine.eye = eye;
            engine.update();
            until(engine, [&] {
                return engine.streamer.zone_progress(eye.x, eye.y, eye.z).is_done &&
                       engine.streamer.gpu_memory().is_sharp;
            });
            CHECK(engine.streamer.zone_progress(eye.x, eye.y, eye.z).failed == 0);
            CHECK(engine.draw() > 100);
        }
        picture(engine, name);
        return engine.uploader.peak_bytes();
    };
    const uint64_t unbounded = fly(0, "world"), budget = unbounded * 9 / 10;
    CHECK(fly(budget, "world-in-budget") <= budget);
}

TEST_CASE("a script in the engine's Lua changes the scene") {
    const auto folder = std::filesystem::current_path() / "scripted";
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder);
    std::filesystem::create_directory_symlink(CORPUS "/conformance", folder / "conformance");
    std::ofstream(folder / "game.lua")
        << "Engine.spawn(function() SceneManager.loadScene('" << sample_path("Fox")
        << "'):wait(); SceneManager.loadScene('" << sample_path("SimpleInstancing") << "') end)";
    Engine engine(folder);
    engine.run_script("game.lua");
    std::vector<size_t> draws;
    until(engine, [&] {
        if (const size_t now = DrawList(engine.stage, "", 0).draws.size();
            draws.empty() || draws.back() != now)
            draws.push_back(now);
        return draws.back() == 125;
    });
    CHECK(draws == std::vector<size_t>{0, 1, 125});
}
