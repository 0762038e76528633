#include "game.hpp"

TEST_CASE("a model, its material and its texture reach the uploader, and can be read") {
    for (const uint16_t workers : {0, 2}) {
        Game game(workers);
        const Asset model = game->load("a.gltf");
        CHECK(game->load("./a.gltf").info().asset_id == model.info().asset_id);
        game.until([&] { return model.is_done(); });
        CHECK((model.info().progress == 1 && model.info().asset_type == HL_TYPE_MODEL &&
               model.node(0).name == "n"s));
        const hl_primitive mesh = model.primitive();
        CHECK((mesh.vertex_count == 3 && mesh.attributes[HL_ATTRIBUTE_POSITION][3] == 1 &&
               model.material().metallic == 0.5F));
        CHECK(game.gpu.at(mesh.vertex_gpu).substr(mesh.stride + mesh.offsets[0], 12) ==
              game.files["a.bin"].substr(12, 12));
        const hl_texture texture = model.material_texture(0, HL_SLOT_BASE_COLOR).texture();
        CHECK((texture.width == 2 && texture.levels == 2 && texture.is_srgb));
        CHECK(game.gpu.at(texture.gpu) == std::string(texture.data, texture.data + texture.data_size));
        CHECK(game.gpu.at(texture.gpu).substr(0, 8) == "\377\0\0\377\0\377\0\377"s);
        CHECK(status_of([&] { model.node(1); }) == HL_ERROR_BAD_ARGUMENT);
        CHECK(status_of([&] { model.sound(); }) == HL_ERROR_BAD_ARGUMENT);
    }
}

TEST_CASE("a load can be waited for, or block, and takes settings") {
    Game game;
    const Asset sound = game->load("a.wav");
    CHECK(status_of([&] { sound.sound(); }) == HL_ERROR_NOT_READY);
    sound.wait();
    CHECK((sound.sound().sample_rate == 8000 && sound.sound().frames == 2 &&
           sound.sound().samples[1] == -0.5F));
    game->set_async_loading(false);
    auto options = make<hl_asset_options>();
    options.linear = options.no_mips = true;
    const hl_texture texture = game->load("a.tga", options).texture();
    CHECK((texture.levels == 1 && !texture.is_srgb));
}

TEST_CASE("the engine's loader names dependencies, and its source may answer later") {
    Game game;
    const Asset note = game->load("slow.note");
    game.frames();
    REQUIRE((game.slow_reads.size() == 1 && !note.is_done()));
    std::thread([&] {
        hl_read_finish(game.slow_reads[0], reinterpret_cast<const uint8_t*>("a.tga"), 5);
    }).join();
    CHECK(hl_read_finish(game.slow_reads[0], nullptr, 0) == HL_ERROR_BAD_HANDLE);
    note.wait();
    CHECK((*static_cast<std::string*>(note.custom()) == "a.tga" && note.dependency(0).is_ready()));
}

TEST_CASE("failures name the file and the cause") {
    Game game;
    game.files["short.note"] = "x";
    game.files.erase("a.tga");
    CHECK_THROWS_WITH_AS(game->load("short.note").wait(), "short.note: it is too short", Error);
    const Asset model = game->load("a.gltf");
    model.wait();
    CHECK(doctest::String(model.info().problems) == doctest::Contains("a.tga"));
    auto strict = make<hl_asset_options>();
    strict.strict = true;
    const Asset tried_again = game->load("a.gltf", strict);
    game.until([&] { return tried_again.is_done(); });
    CHECK(tried_again.info().status == HL_ERROR_NOT_FOUND);
    game.is_gpu_full = true;
    game.files["b.gltf"] = game.files["a.gltf"];
    CHECK_THROWS_WITH(game->load("b.gltf").wait(), doctest::Contains("no room"));
}

TEST_CASE("the last handle cancels, and a callback hears how a load ended") {
    Game game;
    std::vector<hl_status> ends;
    Asset slow = game->load("slow.note");
    slow.on_done([&](hl_status status) { ends.push_back(status); });
    Asset copy = slow;
    slow = {};
    game.frames();
    CHECK(ends.empty());
    copy = game->load("a.tga");
    copy.on_done([](hl_status status) { throw int(status); });
    CHECK_THROWS_AS(game.frames(), int);
    game.frames();
    CHECK(ends == std::vector{HL_ERROR_CANCELLED});
    CHECK(hl_read_fail(game.slow_reads.at(0), HL_ERROR_IO, nullptr) == HL_OK);
}

TEST_CASE("a batch counts, covers a job, and leaves its assets cached") {
    Game game;
    Batch batch = game->preload({"a.tga", "a.wav", "gone.png"});
    game->start_build(7, HL_BUILD_TERRAIN, "hills");
    batch.add_build(7);
    game->update_progress(7, 0.5);
    game.frames();
    const hl_overall_progress all = game->overall_progress();
    CHECK((all.current_name == "hills"s && all.current_kind == HL_BUILD_TERRAIN && all.total_progress < 1));
    CHECK((batch.info().loaded == 2 && batch.info().failed == 1 && !batch.info().is_done));
    game->complete_build(7);
    CHECK(status_of([&] { batch.wait(); }) == HL_ERROR_NOT_FOUND);
    CHECK((batch.info().progress == 1 && !game->overall_progress().has_active_builds));
    batch = Batch();
    game.frames();
    CHECK(game->load("a.tga").is_ready());
    game->clear_cache();
    game.until([&] { return game->stats().event_count > 0; });
    CHECK(game->event(0).kind == HL_EVENT_EVICTED);
    game.until([&] { return game.gpu.empty(); });
}

TEST_CASE("a reload swaps in behind the handle") {
    Game game;
    const Asset picture = game->load("a.tga");
    picture.wait();
    game.files["a.tga"][20] = 7;
    game->reload("a.tga");
    game.frames();
    CHECK(game.gpu.at(picture.texture().gpu)[0] == 7);
}

TEST_CASE("a load or a batch whose priority is lowered is read later") {
    Game game;
    auto urgent = make<hl_asset_options>();
    urgent.priority = 100;
    const Asset asset = game->load("3.tga", urgent);
    const Batch batch = game->preload({"2.tga"}, urgent);
    const Asset normal = game->load("1.tga");
    asset.set_priority(-200);
    batch.set_priority(-100);
    game.frames();
    CHECK(game.reads == std::vector{"1.tga"s, "2.tga"s, "3.tga"s});
}

TEST_CASE("a cooked build is a root, and says what its assets need") {
    auto options = make<hl_streamer_options>();
    options.keep_data = true;
    const Streamer streamer(STORED "/pack-1", options);
    const Asset model = streamer.load("crane.glb");
    model.wait();
    CHECK((model.node(0).name == "arm"s && !model.node(0).is_hidden && model.node(1).is_hidden));
    CHECK(model.primitive().attributes[HL_ATTRIBUTE_POSITION][3] == 1);
    CHECK(model.material_texture(0, HL_SLOT_BASE_COLOR).texture().data_size > size_t{32} * 16 * 4);
    for (const Asset& size : {streamer.download_size({"crane.glb"}), streamer.download({"crane.glb"})}) {
        size.wait();
        CHECK((size.download().total_bytes > 1000 && size.download().missing_bytes == 0));
    }
    CHECK(status_of([&] { streamer.download({"gone.glb"}).wait(); }) == HL_ERROR_NOT_FOUND);
    CHECK(status_of([&] { model.download(); }) == HL_ERROR_BAD_ARGUMENT);
}
