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

TEST_CASE("a scene is built in code, with a hierarchy, components, a zone and a door") {
    Game game;
    auto zone = make<hl_zone_options>();
    zone.scene = "old.scene.json";
    zone.load_distance = 10;
    auto door = make<hl_scene_loader_options>();
    door.scene = "screen.scene.json";
    door.additive = door.hold_loading = true;
    std::vector entities(4, make<hl_entity_data>());
    entities[0].transform.position[0] = 100;
    entities[1].depth = 1;
    entities[1].model = "a.gltf";
    entities[1].components = R"({"Id": 18446744073709551615})";
    entities[2].depth = 2;
    entities[2].zone = &zone;
    entities[3].scene_loader = &door;
    auto data = make<hl_scene_data>();
    data.entities = entities.data();
    data.entity_count = entities.size();
    data.fog_density = 0.25F;
    game->register_scene("built", game->enqueue([&] { return game->build_scene(data); }).get());

    std::vector<int64_t> parents;
    game.on_spawn = [&](const hl_entity& it) { parents.push_back(it.parent); };
    const uint64_t group = game->load_scene("built", HL_SCENE_BLOCKING).info().group;
    CHECK((parents == std::vector<int64_t>{-1, 0, 1, -1} && game.fog == 0.25F && !game.gpu.empty()));
    CHECK((game.components == R"({"Id":18446744073709551615})" && !game->zone_load(group, 2)));
    game->set_viewers({{{100, 0, 0}, {}}});
    game.frames();
    CHECK((game->zone_load(group, 2).info().stage == HL_STAGE_DONE && game.names() == Names{"", "old"}));
    const SceneLoad entered = game->begin_scene_loader(group, 3, true);
    game.frames();
    CHECK(game.names() == Names{"", "old", "screen"});

    entities[3].depth = 4;
    CHECK_THROWS_WITH(game->build_scene(data), "entity 3: `depth` leaves it without a parent");
    entities[1].components = "[1]";
    CHECK_THROWS_WITH(game->build_scene(data), doctest::Contains("entity 1: `components` is no JSON object"));
}

TEST_CASE("a scene has its warnings and its own texture settings, and a zone says why it has failed") {
    Game game;
    game.files["odd.scene.json"] = R"({"entities": [{"model": "a.gltf", "postion": [1, 2, 3]}]})";
    auto small = make<hl_asset_options>();
    small.max_size = 1;
    game->set_scene_asset_options(small);
    uint32_t width = 0;
    game.on_spawn = [&](const hl_entity& it) {
        width = Asset::share(it.model).image_texture(0).texture().width;
    };
    const auto info = game->load_scene("odd.scene.json", HL_SCENE_BLOCKING).info();
    CHECK(doctest::String(info.warnings) == doctest::Contains("postion"));
    CHECK(width == 1);

    auto options = make<hl_zone_options>();
    options.scene = "gone.scene.json";
    options.load_distance = 10;
    const hl_zone zone = game->add_zone(options);
    game->set_viewers({{{0, 0, 0}, {}}});
    game.frames();
    CHECK(game->zone_load(zone).info().status == HL_ERROR_NOT_FOUND);
}
