// Loads scenes or models onto OpenGL at 60 Hz behind a progress bar, off screen, and draws them.
//   opengl [--check PICTURES] FOLDER SCENE...
// --check compares the base colour textures on the GPU with the decoded ones, and saves two frames in
// the folder PICTURES.

#include <EGL/egl.h>
#include <EGL/eglext.h>

#include <chrono>
#include <fstream>
#include <iostream>
#include <set>
#include <thread>

#include "stage.hpp"
#include "uploader.hpp"

using Clock = std::chrono::steady_clock;
constexpr int SIDE = 400;

// Makes the game's context current. Both last as long as the process.
SpareContext make_contexts() {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
    const EGLint wanted[] = {EGL_SURFACE_TYPE,
                             EGL_PBUFFER_BIT,
                             EGL_RENDERABLE_TYPE,
                             EGL_OPENGL_ES3_BIT,
                             EGL_RED_SIZE,
                             8,
                             EGL_DEPTH_SIZE,
                             24,
                             EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE};
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
    EGLConfig config = nullptr;
    EGLint count = 0;
    eglInitialize(display, nullptr, nullptr);
    eglChooseConfig(display, wanted, &config, 1, &count);
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    EGLContext context = eglCreateContext(display, config, nullptr, version);
    if (!eglMakeCurrent(display, surface, surface, context))
        throw std::runtime_error("EGL has no OpenGL ES 3 context");
    return {display, eglCreateContext(display, config, context, version), {}};
}

void fill(int x, int y, int width, int height, glm::vec3 color) {
    glEnable(GL_SCISSOR_TEST);
    glScissor(x, y, width, height);
    glClearColor(color.r, color.g, color.b, 1);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    glDisable(GL_SCISSOR_TEST);
}

std::vector<uint8_t> read_pixels(uint32_t width, uint32_t height) {
    std::vector<uint8_t> pixels(size_t{4} * width * height);
    glReadPixels(0, 0, GLsizei(width), GLsizei(height), GL_RGBA, GL_UNSIGNED_BYTE, pixels.data());
    return pixels;
}

void save(const std::string& path) {
    const auto pixels = read_pixels(SIDE, SIDE);
    std::ofstream file(path, std::ios::binary);
    file << "P6 " << SIDE << ' ' << SIDE << " 255\n";
    for (size_t y = SIDE; y-- > 0;) {
        for (size_t x = 0; x < SIDE; x++)
            file.write(reinterpret_cast<const char*>(&pixels[4 * (y * SIDE + x)]), 3);
    }
    if (!file.flush()) throw std::runtime_error(path + ": it cannot be written");
}

// Returns how many textures it has compared, at every level.
size_t compare_textures(const Stage& stage) {
    std::set<uint64_t> seen;
    GLuint framebuffer = 0;
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    stage.each_draw([&](const Stage::Draw& it) {
        if (!it.texture || !it.texture.is_ready()) return;
        const hl_texture texture = it.texture.texture();
        if (texture.format != HL_FORMAT_RGBA8 || !seen.insert(texture.gpu).second) return;
        const uint8_t* decoded = texture.data;
        for (uint32_t level = 0; level < texture.levels; level++) {
            glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture.gpu,
                                   GLint(level));
            const auto pixels =
                read_pixels(std::max(texture.width >> level, 1U), std::max(texture.height >> level, 1U));
            if (!std::equal(pixels.begin(), pixels.end(), decoded))
                throw std::runtime_error(std::string(it.texture.info().path) + ": the GPU has other pixels");
            decoded += pixels.size();
        }
    });
    glDeleteFramebuffers(1, &framebuffer);
    return seen.size();
}

void run(const std::string& pictures, const std::string& root, const std::vector<std::string>& scenes) {
    SpareContext spare = make_contexts();
    Stage stage;
    const hl_uploader uploader = opengl_uploader(spare);
    const hl_scene_host host = stage.host();
    auto options = hitchless::make<hl_streamer_options>();
    options.uploader = &uploader;
    options.host = &host;
    options.keep_data = !pictures.empty();
    const hitchless::Streamer streamer(root, options);

    const auto start = Clock::now();
    std::vector<hitchless::SceneLoad> loads;
    loads.reserve(scenes.size());
    for (const auto& scene : scenes) loads.push_back(streamer.load_scene(scene, HL_SCENE_ADDITIVE));
    bool is_bar_saved = pictures.empty();
    for (auto frame = start;; std::this_thread::sleep_until(frame += std::chrono::microseconds(16667))) {
        streamer.pump();
        if (std::all_of(loads.begin(), loads.end(), [](const auto& load) { return load.is_done(); })) break;
        double progress = 0;
        for (const auto& load : loads) progress += load.info().progress / double(loads.size());
        fill(0, 0, SIDE, SIDE, {0.05, 0.08, 0.13});
        fill(50, 192, 300, 16, {0.2, 0.25, 0.3});
        fill(50, 192, int(300 * progress), 16, {1, 0.75, 0.2});
        glFlush();
        if (progress > 0.4 && !std::exchange(is_bar_saved, true)) save(pictures + "/loading.ppm");
    }
    glFinish();
    const std::chrono::duration<double, std::milli> elapsed = Clock::now() - start;
    for (const auto& load : loads) {
        const hl_scene_load_info info = load.info();
        if (info.status != HL_OK) throw hitchless::Error(info.status, info.error);
        if (*info.problems != 0) std::cerr << info.problems << '\n';
    }

    fill(0, 0, SIDE, SIDE, {0.5, 0.6, 0.7});
    stage.draw();
    if (!pictures.empty()) save(pictures + "/scene.ppm");
    const size_t compared = pictures.empty() ? 0 : compare_textures(stage);
    hitchless::check(hl_status(gl_status()));
    std::cout << R"({"elapsed_ms": )" << elapsed.count() << R"(, "worst_pump_ms": )"
              << streamer.stats().worst_pump_ms << R"(, "equal_textures": )" << compared << "}\n";
}

int main(int count, char** arguments) {
    const int first = count > 1 && std::string(arguments[1]) == "--check" ? 3 : 1;
    try {
        if (count < first + 2) throw std::runtime_error("usage: opengl [--check PICTURES] FOLDER SCENE...");
        run(first == 3 ? arguments[2] : "", arguments[first], {arguments + first + 1, arguments + count});
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
