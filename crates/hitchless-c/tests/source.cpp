#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "game.hpp"

namespace {

// Notes what the source is told, by the read's id.
std::vector<uint64_t> cancelled;
std::map<uint64_t, int> priorities;

void listening(hl_streamer_options&, hl_source& source) {
    cancelled.clear();
    priorities.clear();
    source.cancel = [](void*, hl_read read) { cancelled.push_back(read.id); };
    source.set_priority = [](void*, hl_read read, int16_t priority) { priorities[read.id] = priority; };
}

std::vector<Asset> load_slowly(const Game& game, int round, int count) {
    std::vector<Asset> all(count);
    for (int at = 0; at < count; at++)
        all[at] = game->load("slow-" + std::to_string(round * count + at) + ".note");
    return all;
}

void fail_all(Game& game) {
    for (const hl_read read : std::exchange(game.slow_reads, {}))
        CHECK(hl_read_fail(read, HL_ERROR_CANCELLED, nullptr) == HL_OK);
}

}  // namespace

TEST_CASE("the source hears of each read that is no longer wanted, once") {
    Game game(0, true, listening);
    for (int round = 0; round < 5; round++) {
        auto loads = load_slowly(game, round, 16);
        game.frames();
        REQUIRE((game.slow_reads.size() == 16 && cancelled.empty()));
        loads.clear();
        game.frames();
        CHECK(cancelled.size() == 16);
        for (const hl_read read : game.slow_reads)
            CHECK(std::count(cancelled.begin(), cancelled.end(), read.id) == 1);
        cancelled.clear();
        fail_all(game);
    }
    const auto last = load_slowly(game, 99, 1);
    game->load("a.tga").wait();
    game.streamer.reset();
    CHECK(cancelled == std::vector{game.slow_reads.at(0).id});
    fail_all(game);
}

TEST_CASE("reads that are left unanswered never pass the source's concurrency") {
    Game game(0, true, [](auto&, hl_source& source) { source.concurrency = 4; });
    for (int round = 0; round < 5; round++) {
        const auto loads = load_slowly(game, round, 16);
        game.frames();
    }
    CHECK(game.slow_reads.size() == 4);
    const Asset next = game->load("a.tga");
    fail_all(game);
    next.wait();
    fail_all(game);
}

TEST_CASE("the source can ask for a read's priority, and hears of changes") {
    Game game(0, true, listening);
    auto options = make<hl_asset_options>();
    options.priority = 7;
    const Asset note = game->load("slow.note", options);
    game.frames();
    const hl_read read = game.slow_reads.at(0);
    int16_t priority = 0;
    CHECK((hl_read_get_priority(read, &priority) == HL_OK && priority == 7 && priorities.empty()));
    for (const int16_t next : {int16_t{300}, int16_t{-5}}) {
        note.set_priority(next);
        game.frames();
        CHECK(priorities[read.id] == next);
    }
    fail_all(game);
}

TEST_CASE("a buffer is handed over with no copy, and destroyed once when it is no longer needed") {
    Game game;
    auto options = make<hl_asset_options>();
    options.asset_type = HL_TYPE_BYTES;
    Asset file = game->load("slow.bin", options);
    game.frames();
    const std::string text = "the engine's own";
    std::atomic<int> destroyed{0};
    const auto count = [](void* user) { ++*static_cast<std::atomic<int>*>(user); };
    CHECK(hl_read_finish_owned(game.slow_reads.at(0), bytes_of(text), text.size(), &destroyed, count) ==
          HL_OK);
    file.wait();
    CHECK((file.bytes().data == bytes_of(text) && destroyed == 0));
    CHECK((hl_read_finish_owned(game.slow_reads[0], nullptr, 0, &destroyed, count) == HL_ERROR_BAD_HANDLE &&
           destroyed == 1));
    game.streamer.reset();
    CHECK(destroyed == 2);
}

TEST_CASE("with a listing, another letter case is found and a wrong name gets a suggestion") {
    static std::set<std::string> weighed;
    Game game(0, true, [](auto&, hl_source& source) {
        source.list = [](void* user, const char* folder, hl_listing listing) {
            for (const auto& [name, bytes] : Game::of(user).files) hl_listing_add(listing, name.c_str());
            return *folder == 0;
        };
        source.get_size = [](void* user, const char* path, uint64_t* out) {
            weighed.insert(path);
            const auto file = Game::of(user).files.find(path);
            return file != Game::of(user).files.end() && (*out = file->second.size()) > 0;
        };
    });
    const Asset model = game->load("A.GLTF");
    model.wait();
    CHECK(doctest::String(model.info().warnings) == doctest::Contains("\"a.gltf\""));
    CHECK(weighed.count("a.tga") == 1);
    CHECK_THROWS_WITH(game->load("nev.scene.json").wait(),
                      doctest::Contains("did you mean \"new.scene.json\""));
}

TEST_CASE("a source that reads ranges can hold a cooked build") {
    Game game(0, true, [](auto&, hl_source& source) {
        source.read_range = [](void* user, const char* path, uint64_t offset, uint64_t length, hl_read read) {
            const std::string part = Game::of(user).files.at(path).substr(offset, length);
            hl_read_finish(read, bytes_of(part), part.size());
        };
    });
    const std::filesystem::path build = STORED "/pack-1";
    for (const auto& file : std::filesystem::recursive_directory_iterator(build)) {
        if (!file.is_regular_file()) continue;
        std::ostringstream bytes;
        bytes << std::ifstream(file.path(), std::ios::binary).rdbuf();
        game.files[file.path().lexically_relative(build).generic_string()] = bytes.str();
    }
    const Asset model = game->load("crane.glb");
    model.wait();
    CHECK((model.node(0).name == "arm"s && model.info().problems == ""s));
    for (const std::string& path : game.reads) CHECK(path.rfind("packs/", 0) != 0);
}
