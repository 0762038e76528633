// Once hl_streamer_destroy has returned, no callback runs and nothing is left to destroy.

#include <unistd.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <fstream>

#include "game.hpp"

namespace {

// An engine whose callbacks may run on any thread. It counts what they make and destroy.
struct Engine {
    hl_streamer streamer{};
    std::thread::id engine_thread = std::this_thread::get_id();
    std::atomic<int> values{0}, textures{0}, late_callbacks{0}, destroyed_elsewhere{0};
    std::atomic<bool> is_destroyed{false};
    // Is told the name of each callback from inside it.
    std::function<void(const std::string&)> inside = [](const std::string&) {};
    std::promise<hl_read> slow_read;

    static Engine& enter(void* user, const std::string& callback) {
        auto& engine = *static_cast<Engine*>(user);
        engine.inside(callback);
        engine.late_callbacks += engine.is_destroyed ? 1 : 0;
        return engine;
    }

    // Large enough for a worker to create its texture, or one texel.
    static std::string picture(bool is_large) {
        const std::string size = is_large ? "\0\2\0\2"s : "\1\0\1\0"s;
        return "\0\0\2\0\0\0\0\0\0\0\0\0"s + size + "\40\50" + std::string(is_large ? 1 << 20 : 4, 'x');
    }

    static void read(void* user, const char* path, hl_read read) {
        Engine& engine = enter(user, "read");
        if (path == "slow.note"s) return engine.slow_read.set_value(read);
        if (path == "saved.note"s) return void(hl_read_fail(read, HL_ERROR_NOT_FOUND, nullptr));
        const std::string file = picture(path == "large.tga"s);
        hl_read_finish(read, reinterpret_cast<const uint8_t*>(file.data()), file.size());
    }

    hl_uploader uploader() {
        auto it = make<hl_uploader>();
        it.user = this;
        it.creates_on_workers = true;
        it.create_texture = [](void* user, const char*, const hl_texture*, uint64_t* out) -> uint32_t {
            enter(user, "create_texture").textures++;
            *out = 1;
            return HL_OK;
        };
        it.write_texture = [](void* user, const hl_texture*, const hl_texture_region*, const uint8_t*,
                              size_t) -> uint32_t {
            enter(user, "write_texture");
            return HL_OK;
        };
        it.destroy_texture = [](void* user, uint64_t) {
            Engine& engine = enter(user, "destroy_texture");
            engine.textures--;
            engine.destroyed_elsewhere += std::this_thread::get_id() != engine.engine_thread ? 1 : 0;
        };
        it.create_buffer = [](void*, const char*, const hl_buffer*, uint64_t*) -> uint32_t {
            return HL_ERROR_UPLOAD;
        };
        it.write_buffer = [](void*, const hl_buffer*, uint64_t, const uint8_t*, size_t) -> uint32_t {
            return HL_ERROR_UPLOAD;
        };
        return it;
    }

    explicit Engine(hl_streamer_options options = make<hl_streamer_options>()) {
        auto source = make<hl_source>();
        source.user = this;
        source.read = read;
        auto loader = make<hl_loader>();
        loader.user = this;
        loader.extension = "note";
        loader.load = [](void* user, hl_load_context, const char*, const uint8_t*, size_t,
                         void**) -> uint32_t {
            enter(user, "load").values++;
            return HL_OK;
        };
        loader.destroy = [](void* user, void*) { enter(user, "destroy_value").values--; };
        const hl_loader* loaders = &loader;
        const hl_uploader own_uploader = uploader();
        options.source = &source;
        options.loaders = &loaders;
        options.loader_count = 1;
        options.uploader = &own_uploader;
        check(hl_streamer_create(&options, &streamer));
        check(hl_set_workers(streamer, 2));
    }

    ~Engine() { CHECK(late_callbacks == 0); }

    hl_asset load(const char* path) const { return detail::get<hl_asset>(hl_load, streamer, path, nullptr); }

    hl_status load_in_a_scope(const char* path) const {
        const auto scope = detail::get<hl_scope>(hl_scope_begin, streamer);
        hl_asset asset{};
        return hl_scope_load(scope, path, nullptr, &asset);
    }

    void spawn() {
        const auto run = [](void* user) -> uint32_t { return enter(user, "task"), HL_OK; };
        const auto destroy = [](void* user) { enter(user, "destroy_task"); };
        hl_task_spawn(streamer, 0, run, this, destroy, nullptr);
    }

    void defer() {
        const auto run = [](void* user) -> uint32_t { return enter(user, "post"), HL_OK; };
        const auto destroy = [](void* user) { enter(user, "destroy_post"); };
        hl_defer(streamer, run, this, destroy);
    }

    bool is_stale() const {
        bool ignored = false;
        return hl_is_on_engine_thread(streamer, &ignored) == HL_ERROR_BAD_HANDLE;
    }

    void destroy() {
        CHECK(hl_streamer_destroy(streamer) == HL_OK);
        is_destroyed = true;
        CHECK(values == 0);
        CHECK(textures == 0);
        CHECK(destroyed_elsewhere == 0);
    }
};

// Each callback that can run away from the engine thread, with what leads to it from another thread.
const std::vector<std::pair<std::string, void (*)(Engine&)>> callbacks_on_other_threads{
    {"read", [](Engine& engine) { engine.load("a.note"); }},
    {"load", [](Engine& engine) { engine.load("a.note"); }},
    {"load", [](Engine& engine) { engine.load_in_a_scope("a.note"); }},
    {"create_texture", [](Engine& engine) { engine.load("large.tga"); }},
    {"task", [](Engine& engine) { engine.spawn(); }},
    {"destroy_task", [](Engine& engine) { engine.spawn(); }}};

}  // namespace

TEST_CASE("destroying a streamer waits for a callback that is still running") {
    for (const auto& callback : callbacks_on_other_threads) {
        CAPTURE(callback.first);
        Engine engine;
        std::promise<void> began, ended;
        engine.inside = [&](const std::string& name) {
            if (name != callback.first) return;
            began.set_value();
            while (!engine.is_stale()) std::this_thread::yield();
            // Longer than a Rust streamer waits for a stuck worker.
            std::this_thread::sleep_for(std::chrono::milliseconds(700));
            ended.set_value();
        };
        std::thread other(callback.second, std::ref(engine));
        began.get_future().wait();
        engine.destroy();
        const auto end = ended.get_future();
        CHECK(end.wait_for(std::chrono::seconds(0)) == std::future_status::ready);
        end.wait();
        other.join();
    }
}

TEST_CASE("a callback that waits for the engine thread is woken by the destruction") {
    using Answer = std::promise<void>;
    for (const auto& callback : callbacks_on_other_threads) {
        CAPTURE(callback.first);
        Engine engine;
        // Only a pump can upload it.
        const hl_asset picture = engine.load("a.tga");
        while (Asset::share(picture).info().state != HL_STATE_UPLOADING) std::this_thread::yield();
        std::promise<void> began;
        std::atomic<int> broken{0};
        engine.inside = [&](const std::string& name) {
            if (name != callback.first) return;
            auto* posted = new Answer;
            auto* loaded = new Answer;
            std::future<void> answers[] = {posted->get_future(), loaded->get_future()};
            const auto destroy = [](void* answer) { delete static_cast<Answer*>(answer); };
            hl_post(
                engine.streamer, [](void*) -> uint32_t { return HL_OK; }, posted, destroy);
            hl_asset_on_done(
                picture, [](void*, hl_status) {}, loaded, destroy);
            began.set_value();
            for (auto& answer : answers) {
                try {
                    answer.get();
                } catch (const std::future_error&) {
                    broken++;
                }
            }
        };
        std::thread other(callback.second, std::ref(engine));
        began.get_future().wait();
        engine.destroy();
        CHECK(broken == 2);
        other.join();
    }
}

TEST_CASE("a scope that waits for a read fails, and the read can still be answered") {
    Engine engine;
    auto loaded = std::async(std::launch::async, [&] { return engine.load_in_a_scope("slow.note"); });
    const hl_read read = engine.slow_read.get_future().get();
    engine.destroy();
    CHECK(hl_read_finish(read, nullptr, 0) == HL_OK);
    CHECK(hl_read_finish(read, nullptr, 0) == HL_ERROR_BAD_HANDLE);
    CHECK(loaded.get() != HL_OK);
}

TEST_CASE("what a scope that is still open has made is destroyed with the streamer") {
    Engine engine;
    std::promise<void> made, destroyed;
    auto ended = std::async(std::launch::async, [&] {
        const auto scope = detail::get<hl_scope>(hl_scope_begin, engine.streamer);
        for (const char* path : {"a.note", "large.tga"}) {
            detail::get<hl_asset>(hl_scope_load, scope, path, nullptr);
        }
        made.set_value();
        destroyed.get_future().wait();
        return hl_scope_end(scope);
    });
    made.get_future().wait();
    CHECK(engine.values == 1);
    engine.destroy();
    destroyed.set_value();
    CHECK(ended.get() == HL_ERROR_BAD_HANDLE);
}

TEST_CASE("a drained post can destroy the streamer, and the posts behind it go with it") {
    Engine engine;
    check(hl_asset_wait(engine.load("a.note")));
    check(hl_asset_wait(engine.load("a.tga")));
    std::vector<std::string> callbacks;
    engine.inside = [&](const std::string& name) {
        if (name == "post" || name == "destroy_post") callbacks.push_back(name);
    };
    const auto quit = [](void* engine) -> uint32_t { return static_cast<Engine*>(engine)->destroy(), HL_OK; };
    hl_defer(engine.streamer, quit, &engine, nullptr);
    engine.defer();
    CHECK(hl_drain(engine.streamer) == HL_OK);
    CHECK(callbacks == std::vector{"destroy_post"s});
}

TEST_CASE("the host hears nothing after the callback in which it destroys the streamer") {
    static Engine* engine = nullptr;
    static int failures = 0;
    auto host = make<hl_scene_host>();
    host.on_scene_failed = [](void*, uint64_t, const char*) {
        if (failures++ == 0) engine->destroy();
    };
    auto options = make<hl_streamer_options>();
    options.host = &host;
    Engine own(options);
    engine = &own;
    check(hl_set_workers(own.streamer, 0));
    check(hl_set_budget(own.streamer, INFINITY));
    auto additive = make<hl_scene_load_options>();
    additive.mode = HL_SCENE_ADDITIVE;
    for (int twice = 0; twice < 2; twice++) {
        check(hl_load_scene(own.streamer, "malformed.scene.json", &additive, nullptr));
    }
    while (!own.is_destroyed) check(hl_pump(own.streamer));
    CHECK(failures == 1);
}

TEST_CASE("each root that is gone is told of, also when they go together") {
    const auto parent =
        std::filesystem::temp_directory_path() / ("hitchless-roots-" + std::to_string(getpid()));
    const std::string game = (parent / "game").string();
    const std::string mods = (parent / "mods").string();
    const std::array<const char*, 2> roots{game.c_str(), mods.c_str()};
    for (const char* root : roots) std::filesystem::create_directories(root);
    auto options = make<hl_streamer_options>();
    options.roots = roots.data();
    options.root_count = roots.size();
    options.hot_reload = true;
    const Engine engine(options);
    CHECK(hl_check_watch(engine.streamer) == HL_OK);
    std::filesystem::remove_all(parent);
    std::string told;
    const auto has_both = [&] {
        return told.find(game) != std::string::npos && told.find(mods) != std::string::npos;
    };
    for (int round = 0; round < 60 && !has_both(); round++) {
        // Long enough for both watchers to look, so that their errors wait side by side.
        std::this_thread::sleep_for(std::chrono::seconds(1));
        while (hl_check_watch(engine.streamer) != HL_OK) told += hl_last_error();
    }
    CHECK_MESSAGE(has_both(), told);
}

TEST_CASE(
    "nothing outlives a streamer that other threads use, and whose files are saved, as it is destroyed") {
    const std::string folder =
        (std::filesystem::temp_directory_path() / ("hitchless-" + std::to_string(getpid()))).string();
    std::filesystem::create_directory(folder);
    const auto save = [&] { std::ofstream(folder + "/saved.note") << "text"; };
    save();
    const char* root = folder.c_str();
    auto options = make<hl_streamer_options>();
    options.roots = &root;
    options.root_count = 1;
    options.hot_reload = true;
    for (int round = 0; round < 30; round++) {
        Engine engine(options);
        check(hl_set_cache_limit(engine.streamer, 0));
        check(hl_asset_wait(engine.load("saved.note")));
        save();
        const auto use = [&](const std::string& extension) {
            for (int count = 0;; count++) {
                const std::string path = std::to_string(count % 7) + extension;
                hl_asset asset{};
                hl_scope scope{};
                if (hl_load(engine.streamer, path.c_str(), nullptr, &asset) != HL_OK) return;
                if (count % 3 == 0) hl_asset_wait(asset);
                if (count % 5 != 0) hl_release(asset.id);
                hl_scope_begin(engine.streamer, &scope);
                hl_scope_load(scope, path.c_str(), nullptr, &asset);
                hl_scope_end(scope);
            }
        };
        std::thread users[] = {std::thread(use, ".note"), std::thread(use, ".tga")};
        // The rounds end before, while and after the watcher reports the file.
        for (int frame = 0; frame < 3 * round; frame++) {
            check(hl_pump(engine.streamer));
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        engine.destroy();
        for (auto& user : users) user.join();
    }
    std::filesystem::remove_all(folder);
}
