#include <atomic>
#include <memory>

#include "game.hpp"

TEST_CASE("posts run in order on the engine thread, and one made in a drain waits") {
    Game game;
    std::string log;
    game->post([&] { log += 'a'; });
    game->post(std::function<void()>());
    std::thread([&] {
        CHECK(!game->is_on_engine_thread());
        game->post([&] { game->post([&] { log += 'c'; }); });
        game->post([&, own = std::make_unique<char>('b')] { log += *own; });
    }).join();
    CHECK(log == "a");
    game->drain();
    CHECK(log == "ab");
    std::thread([&] {
        game->bind_to_current_thread();
        game->pump();
    }).join();
    CHECK((log == "abc" && status_of([&] { game->drain(); }) == HL_ERROR_WRONG_THREAD));
}

TEST_CASE("an exception reaches the caller of post, drain or pump, and the rest stay queued") {
    Game game;
    int ran = 0;
    const auto throwing = [] { throw std::out_of_range("far"); };
    CHECK_THROWS_WITH_AS(game->post(throwing), "far", std::out_of_range);
    for (int twice = 0; twice < 2; twice++) {
        game->defer(throwing);
        game->defer([&] { ran++; });
    }
    CHECK_THROWS_AS(game->drain(), std::out_of_range);
    CHECK(ran == 0);
    CHECK_THROWS_AS(game->pump(), std::out_of_range);
    CHECK(ran == 1);
    game->pump();
    CHECK((ran == 2 && game->load_scene("old.scene.json", HL_SCENE_BLOCKING).is_done()));
}

TEST_CASE("a future carries a value or an exception") {
    for (const uint16_t workers : {0, 2}) {
        Game game(workers);
        CHECK(*game->enqueue([] { return std::make_unique<int>(6); }).get() == 6);
        CHECK_THROWS_AS(game->enqueue([] { throw std::length_error(""); }).get(), std::length_error);
        const Asset slow = game->load("slow.note");
        CHECK(game->enqueue([&] { return hl_asset_wait(slow.handle()); }).get() == HL_ERROR_WRONG_THREAD);
    }
}

TEST_CASE("tasks go by priority, and are cancelled or finished") {
    Game game;
    std::string log;
    game->enqueue([&] { log += 'b'; });
    game->enqueue([&] { log += 'a'; }, 10);
    auto never = game->enqueue([&] { log += 'x'; });
    CHECK(game->queue_size() == 3);
    never.cancel();
    CHECK(status_of([&] { never.get(); }) == HL_ERROR_CANCELLED);
    game->shut_down_pool();
    CHECK(log == "ab");
    CHECK(status_of([&] { game->enqueue([] {}).get(); }) == HL_ERROR_SHUT_DOWN);

    game->start_pool(1);
    std::promise<void> started;
    auto endless = game->enqueue([&] {
        for (started.set_value();;) checkpoint();
    });
    started.get_future().wait();
    endless.cancel();
    CHECK(status_of([&] { endless.get(); }) == HL_ERROR_CANCELLED);
}

TEST_CASE("a scope's uploads wait for the outermost to end") {
    Game game;
    const float corners[9] = {0, 0, 0, 1, 0, 0, 0, 1, 0};
    const uint8_t pixel[4] = {1, 2, 3, 4};
    Asset picture, mesh, file;
    std::promise<void> made, looked;
    std::thread maker([&] {
        const AsyncThreadScope outer(*game.operator->());
        {
            const AsyncThreadScope inner(*game.operator->());
            auto data = make<hl_mesh_data>();
            data.vertex_count = 3;
            data.attributes[HL_ATTRIBUTE_POSITION] = corners;
            mesh = inner.create_mesh("mesh", data);
            picture = inner.create_picture("dot", 1, 1, pixel);
        }
        file = outer.load("a.tga");
        CHECK((game->is_async_thread() && file.texture().width == 2));
        made.set_value();
        looked.get_future().wait();
    });
    made.get_future().wait();
    game.frames();
    CHECK((game.gpu.empty() && !game->is_async_thread()));
    looked.set_value();
    maker.join();
    game->flush();
    CHECK((game.gpu.at(picture.texture().gpu) == "\1\2\3\4" && mesh.primitive().vertex_gpu != 0 &&
           file.is_ready()));
}

TEST_CASE("a task whose priority is lowered runs later") {
    Game game;
    std::string log;
    const auto first = game->enqueue([&] { log += 'b'; }, 10);
    game->enqueue([&] { log += 'a'; });
    first.set_priority(-10);
    game.frames();
    CHECK(log == "ab");
}

TEST_CASE("a pump does not wait for a thread that waits for a task") {
    Game game;
    hl_task task{};
    check(hl_task_spawn(
        game->handle(), 0, [](void*) -> uint32_t { return HL_OK; }, nullptr, nullptr, &task));
    // With no workers, it waits until this thread pumps.
    auto other = std::async(std::launch::async, [&] { return hl_task_wait(task); });
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    game->defer([&] { CHECK(hl_task_wait(task) == HL_ERROR_WRONG_THREAD); });
    game->drain();
    game.frames();
    CHECK((other.get() == HL_OK && hl_task_wait(task) == HL_OK));
}

TEST_CASE("of the threads that release a handle, exactly one succeeds") {
    Game game;
    Asset slow = game->load("slow.note");
    std::vector<hl_status> ends;
    slow.on_done([&](hl_status status) { ends.push_back(status); });
    std::vector<hl_asset> clones(2000);
    for (hl_asset& clone : clones) check(hl_asset_clone(slow.handle(), &clone));
    slow = {};
    std::atomic<size_t> released{0};
    const auto release_all = [&] {
        for (const hl_asset clone : clones) released += hl_release(clone.id) == HL_OK ? 1 : 0;
    };
    std::thread other(release_all);
    release_all();
    other.join();
    CHECK(released == clones.size());
    // The last release has dropped the request, with no later call to help it.
    game.frames();
    CHECK(ends == std::vector{HL_ERROR_CANCELLED});
}
