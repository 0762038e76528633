#include "game.hpp"

namespace {

// A grey TGA of 256 x 256, which takes 341 KiB with its mips and 21 KiB at its coarsest.
std::string picture() {
    return "\0\0\2\0\0\0\0\0\0\0\0\0\0\1\0\1\40\50"s + std::string(size_t{4} << 16, 'x');
}

size_t bytes_at_uploader(const Game& game) {
    size_t sum = 0;
    for (const auto& [object, bytes] : game.gpu) sum += bytes.size();
    return sum;
}

}  // namespace

TEST_CASE("a texture is ready at its coarsest, and events tell of each level that it gets") {
    Game game(0, false);
    game.files["a.tga"] = picture();
    game->start_streaming();
    const Asset wall = game->load("a.tga");
    auto want = make<hl_want>();
    want.level = UINT32_MAX;
    wall.set_want(want);
    game.frames();
    CHECK((wall.texture().width == 64 && wall.detail().resident == 2 && wall.detail().coarsest == 2));

    want.pixels_per_unit = 128;
    wall.set_want(want);
    game.until([&] { return game->stats().event_count > 0 && game->event(0).kind == HL_EVENT_SWAPPED; });
    CHECK(game->event(0).asset_id == wall.info().asset_id);
    CHECK((wall.texture().width == 128 && game.gpu.count(wall.texture().gpu) == 1));
    game.until([&] { return game->gpu_holders(1).at(0).bytes == bytes_at_uploader(game); });
    const auto holders = game->gpu_holders(4);
    REQUIRE(holders.size() == 1);
    CHECK((holders[0].path == "a.tga"s && holders[0].resident == 1 &&
           holders[0].bytes == bytes_at_uploader(game)));

    auto whole = make<hl_asset_options>();
    whole.no_streaming = true;
    const Asset icon = game->load("a.tga", whole);
    icon.wait();
    CHECK((icon.texture().width == 256 && icon.detail().coarsest == 0));
}

TEST_CASE("the GPU budget holds at the uploader, and what cannot fit names the holders") {
    Game game(0, false);
    game.files["a.tga"] = game.files["b.tga"] = game.files["c.tga"] = picture();
    const uint64_t budget = 250 << 10;
    game->set_gpu_budget(budget);
    const Batch both = game->preload({"a.tga", "b.tga"});
    game.until([&] {
        CHECK(bytes_at_uploader(game) <= budget);
        return both.info().is_done && game->gpu_memory().is_sharp;
    });
    const hl_gpu_memory memory = game->gpu_memory();
    CHECK((memory.budget == budget && memory.used == bytes_at_uploader(game) && memory.detail > 0 &&
           memory.blurred == 2));

    auto whole = make<hl_asset_options>();
    whole.no_streaming = true;
    const Asset large = game->load("c.tga", whole);
    game.until([&] { return large.is_done(); });
    CHECK(large.info().status == HL_ERROR_OUT_OF_GPU_MEMORY);
    CHECK(std::string(large.info().error).find("a.tga") != std::string::npos);
}

TEST_CASE("after a lost device, a new uploader brings all back behind the same handles") {
    Game game(0, false);
    game.files["b.tga"] = picture();
    const Asset model = game->load("a.gltf");
    model.wait();
    const Asset texture = model.dependency(0);
    const uint64_t before = texture.texture().gpu;
    game.is_gpu_lost = true;
    const Asset late = game->load("b.tga");
    CHECK(status_of([&] { late.wait(); }) == HL_ERROR_DEVICE_LOST);
    CHECK((game->gpu_memory().is_device_lost && texture.texture().gpu == 0));

    game.is_gpu_lost = false;
    game->replace_uploader(game.uploader());
    game.frames();
    CHECK((late.is_ready() && !game->gpu_memory().is_device_lost));
    CHECK((texture.texture().gpu != before && game.gpu.count(texture.texture().gpu) == 1));
    game.until([&] { return game.gpu.count(before) == 0; });
}

TEST_CASE("a zone is placed, has a stand-in, and moves with the origin") {
    Game game;
    auto options = make<hl_zone_options>();
    options.scene = "new.scene.json";
    options.stand_in = "old.scene.json";
    options.load_distance = 10;
    options.transform.position[0] = 1000;
    const hl_zone zone = game->add_zone(options);
    game->set_viewers({{{970, 0, 0}, {}}});
    game.frames();
    REQUIRE(game.names() == Names{"old"});
    CHECK(game.x_of_group[*game.shown.begin()] == 1000);

    game->move_origin(1000, 0, 0);
    CHECK(game.x_of_group[*game.shown.begin()] == 0);
    game->set_viewers({{{-30, 0, 0}, {}}});
    hl_transform near{};
    near.position[0] = -25;
    game->move_zone(zone, near);
    game.frames();
    REQUIRE(game.names() == Names{"new"});
    CHECK(game.x_of_group[*game.shown.begin()] == -25);
}
