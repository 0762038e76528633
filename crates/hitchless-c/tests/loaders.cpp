#include <algorithm>
#include <atomic>

#include "game.hpp"

namespace {

// Interleaves texture coordinates with positions, and gives every mesh wide indices.
void own_layout(hl_streamer_options& options, hl_source&) {
    options.attributes = 1 << HL_ATTRIBUTE_POSITION | 1 << HL_ATTRIBUTE_TEXCOORD_0;
    options.index_bytes = 4;
}

auto reads_of(const Game& game, const char* path) {
    return std::count(game.reads.begin(), game.reads.end(), path);
}

// BC1 of 256 x 256 with three levels, each filled with its number.
struct Blocks {
    std::string bytes = std::string(32768, 0) + std::string(8192, 1) + std::string(2048, 2);

    hl_texture texture() const {
        auto it = make<hl_texture>();
        it.width = it.height = 256;
        it.levels = 3;
        it.format = HL_FORMAT_BC1;
        it.is_srgb = true;
        it.data = bytes_of(bytes);
        it.data_size = bytes.size();
        return it;
    }
};

void create_triangle(hl_load_context context) {
    const float positions[] = {0, 0, 0, 1, 0, 0, 0, 1, 0};
    auto mesh = make<hl_mesh_data>();
    mesh.vertex_count = 3;
    mesh.attributes[HL_ATTRIBUTE_POSITION] = positions;
    check(hl_load_context_create_mesh(context, &mesh));
}

}  // namespace

TEST_CASE(
    "a loader's dependencies have the streamer's settings and their own options, and keep their places") {
    Game game(0, true, own_layout);
    game.files["n.tga"] = game.files["unknown.kind"] = game.files["a.tga"];
    game.load_level = [](hl_load_context context) {
        auto normals = make<hl_asset_options>();
        normals.linear = true;
        check(hl_load_context_depend(context, "a.gltf"));
        check(hl_load_context_depend(context, "a.gltf"));
        check(hl_load_context_depend_with(context, "n.tga", &normals));
        check(hl_load_context_warn(context, "it is of an old version"));
        check(hl_load_context_depend(context, "unknown.kind"));
    };
    const Asset level = game->load("a.level");
    level.wait();
    const hl_primitive mesh = level.dependency(1).primitive();
    CHECK((mesh.stride == 20 && mesh.index_bytes == 4 && mesh.attributes[HL_ATTRIBUTE_POSITION] != nullptr));
    CHECK((game->load("a.gltf").info().asset_id == level.dependency(0).info().asset_id &&
           reads_of(game, "a.gltf") == 1));
    CHECK((level.dependency_count() == 4 && !level.dependency(2).texture().is_srgb));
    CHECK(level.dependency(3).info().status == HL_ERROR_UNSUPPORTED);
    CHECK(level.info().warnings == "a.level: it is of an old version"s);
}

TEST_CASE("what a loader makes or embeds is on the GPU when its asset is ready") {
    for (const uint16_t workers : {0, 2}) {
        Game game(workers, false, own_layout);
        const Blocks blocks;
        game.load_level = [&](hl_load_context context) {
            const hl_texture texture = blocks.texture();
            check(hl_load_context_create_texture(context, &texture, nullptr));
            create_triangle(context);
            const std::string& picture = game.files["a.tga"];
            check(hl_load_context_embed(context, bytes_of(picture), picture.size(), nullptr));
        };
        const Asset level = game->load("a.level");
        game.until([&] { return level.is_done(); });
        const hl_texture texture = level.dependency(0).texture();
        CHECK(
            (texture.format == HL_FORMAT_BC1 && texture.is_srgb && game.gpu.at(texture.gpu) == blocks.bytes));
        CHECK(game.gpu.at(level.dependency(1).primitive().vertex_gpu).size() == 60);
        CHECK(game.gpu.at(level.dependency(2).texture().gpu).size() == 12);
    }
}

TEST_CASE("what a loader makes streams, and comes back on a new device") {
    for (const bool streams : {false, true}) {
        Game game(0, false);
        const Blocks blocks;
        game.load_level = [&](hl_load_context context) {
            const hl_texture texture = blocks.texture();
            check(hl_load_context_create_texture(context, &texture, nullptr));
            create_triangle(context);
        };
        if (streams) game->start_streaming();
        const Asset level = game->load("a.level");
        auto want = make<hl_want>();
        want.level = 1;
        level.set_want(want);
        game.frames(50);
        const std::string expected = blocks.bytes.substr(streams ? 32768 : 0);
        const uint64_t before = level.dependency(0).texture().gpu;
        CHECK((game.gpu.at(before) == expected));
        game->note_device_lost();
        game->replace_uploader(game.uploader());
        game.frames(50);
        CHECK((game.gpu.at(level.dependency(0).texture().gpu) == expected));
        game.until([&] { return game.gpu.count(before) == 0; });
        CHECK(game.gpu.count(level.dependency(1).primitive().vertex_gpu) == 1);
    }
}

TEST_CASE("a texture whose size or format is wrong is refused at the call") {
    Game game;
    const Blocks blocks;
    const AsyncThreadScope scope(*game.operator->());
    hl_texture texture = blocks.texture();
    CHECK(scope.create_texture("wall", texture).texture().block_bytes == 8);
    texture.data_size--;
    CHECK_THROWS_WITH((void)scope.create_texture("wall", texture),
                      "`data_size` is 43007, and the texture needs 43008");
    texture.format = HL_FORMAT_BC5;
    CHECK_THROWS_WITH((void)scope.create_texture("wall", texture),
                      "`texture` is of a format that has no sRGB");
}

TEST_CASE("a loader hears that its asset is no longer wanted") {
    Game game(1);
    std::promise<void> begun;
    std::atomic<hl_status> heard{HL_OK};
    game.load_level = [&](hl_load_context context) {
        begun.set_value();
        while ((heard = hl_load_context_checkpoint(context)) == HL_OK) std::this_thread::yield();
    };
    Asset level = game->load("a.level");
    begun.get_future().wait();
    level = {};
    game.until([&] { return heard != HL_OK; });
    CHECK(heard == HL_ERROR_CANCELLED);
    game.streamer.reset();
}

TEST_CASE("a scene's model may be of the engine's format, and its $asset is the one that hl_load gives") {
    Game game;
    game.load_level = create_triangle;
    game.files["own.scene.json"] =
        R"({"entities": [{"model": "a.level", "components": {"Icon": {"$asset": "a.tga"}}}]})";
    Asset model;
    game.on_spawn = [&](const hl_entity& entity) { model = Asset::share(entity.model); };
    CHECK(game->load_scene("own.scene.json", HL_SCENE_BLOCKING).info().problems == ""s);
    CHECK((model.info().asset_type == HL_TYPE_CUSTOM && model.dependency(0).primitive().vertex_gpu != 0));
    const Asset icon = game->load("a.tga");
    CHECK((icon.is_ready() && icon.texture().data != nullptr && reads_of(game, "a.tga") == 1));
}
