#include "game.hpp"

TEST_CASE("a scene waits at the gate, and an added one is unloaded") {
    Game game;
    game->register_scene("first", "old.scene.json");
    game->load_scene("first", HL_SCENE_BLOCKING);
    auto options = make<hl_scene_load_options>();
    options.hold_activation = true;
    const SceneLoad load = game->load_scene("new.scene.json", options);
    game.frames();
    CHECK(
        (load.info().stage == HL_STAGE_READY && load.info().progress == 0.9 && game.names() == Names{"old"}));
    load.activate();
    game.until([&] { return load.is_done(); });
    const SceneLoad added = game->load_scene("screen.scene.json", HL_SCENE_ADDITIVE);
    game.frames();
    CHECK(
        (load.info().progress == 1 && game.fog == 0.5F && game->scene_state().current == "new.scene.json"s));
    CHECK(game.components == R"({"Health":{"id":18446744073709551615,"most":3,"seed":-9007199254740993}})");
    CHECK(game.names() == Names{"new", "screen"});
    game->unload(added.info().group);
    game.frames();
    CHECK((game.names() == Names{"new"} && game.built.size() == 1));
}

TEST_CASE("the loading screen is held from the event until it is released") {
    Game game;
    game->set_loading_scene("screen.scene.json");
    game.on_scene_loaded = [&] { game->hold_loading(); };
    const SceneLoad load = game->load_scene("new.scene.json");
    game.frames();
    CHECK((game.names() == Names{"new", "screen"} && game->scene_state().is_loading &&
           game->is_covered(load.info().group)));
    game->release_loading();
    game.frames();
    CHECK((game.names() == Names{"new"} && !game->scene_state().is_loading));
}

TEST_CASE("a failed or cancelled change leaves the old scene") {
    Game game;
    game.files["bad.scene.json"] = R"({"entities": [{"name": "fine"}, {"name": "refused"}]})";
    game->load_scene("old.scene.json", HL_SCENE_BLOCKING);
    const SceneLoad bad = game->load_scene("bad.scene.json");
    game.frames();
    CHECK((bad.info().stage == HL_STAGE_FAILED && game.failure.find("not here") != std::string::npos));
    const SceneLoad cancelled = game->load_scene("new.scene.json");
    cancelled.cancel();
    game.frames();
    CHECK((cancelled.info().status == HL_ERROR_CANCELLED && game.names() == Names{"old"} &&
           game.built.size() == 1));
}

TEST_CASE("a preloaded scene needs no more uploads, and a SceneLoader enters it") {
    Game game;
    game.files["door.scene.json"] =
        R"({"entities": [{"components": {"SceneLoader": {"scene": "new.scene.json"}}}]})";
    game->preload_scene("new.scene.json");
    game.until([&] { return game->preload_progress("new.scene.json") == 1; });
    const uint64_t objects = game.objects;
    const uint64_t door = game->load_scene("door.scene.json", HL_SCENE_BLOCKING).info().group;
    const SceneLoad load = game->begin_scene_loader(door, 0, true);
    game.frames();
    CHECK((load.is_done() && game.names() == Names{"new"} && objects > 0 && game.objects == objects));
}

TEST_CASE("a zone comes and goes with the viewer") {
    Game game;
    auto options = make<hl_zone_options>();
    options.scene = "new.scene.json";
    options.load_distance = 10;
    const hl_zone zone = game->add_zone(options);
    const hl_zone_progress before = game->zone_progress(5, 0, 0);
    CHECK((before.zones == 1 && before.loaded == 0 && !before.is_done));
    for (const auto& [x, count] : {std::pair{50.0F, 0U}, {5.0F, 1U}, {11.0F, 1U}, {50.0F, 0U}, {0.0F, 1U}}) {
        game->set_viewers({{{x, 0, 0}, {}}});
        game.frames();
        CHECK(game.names().size() == count);
    }
    CHECK(game->zone_progress(5, 0, 0).progress == 1);
    game->set_wait_for_zones(false);
    game->remove_zone(zone);
    game.frames();
    CHECK((game.built.empty() && status_of([&] { game->remove_zone(zone); }) == HL_ERROR_BAD_HANDLE));
}

TEST_CASE("the assets that a group was lent are released when it has ended") {
    Game game;
    game->set_cache_limit(0);
    const SceneLoad load = game->load_scene("new.scene.json", HL_SCENE_ADDITIVE);
    game.frames();
    CHECK(!game.gpu.empty());
    game->unload(load.info().group);
    game.until([&] { return game.gpu.empty(); });
    CHECK(game.built.empty());
}
