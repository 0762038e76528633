// What the engine lends: its job system's threads, and its profiler.

#include <algorithm>
#include <deque>

#include "game.hpp"

namespace {

struct Jobs {
    std::mutex lock;
    std::deque<hl_job> queue;
    std::multimap<std::string, std::string> spans;
    std::set<std::thread::id> decoders;

    Game::Adjust lend() {
        system_.user = profiler_.user = this;
        system_.submit = [](void* user, hl_job job) {
            auto& own = *static_cast<Jobs*>(user);
            const std::lock_guard lock(own.lock);
            own.queue.push_back(job);
        };
        profiler_.record = [](void* user, const hl_span* span) {
            auto& own = *static_cast<Jobs*>(user);
            const std::lock_guard lock(own.lock);
            own.spans.emplace(span->step, span->asset);
            if (span->step == "decode"s) own.decoders.insert(std::this_thread::get_id());
        };
        return [this](hl_streamer_options& options, hl_source&) {
            options.job_system = &system_;
            options.profiler = &profiler_;
        };
    }

    hl_status run_one() {
        std::unique_lock held(lock);
        if (queue.empty()) return HL_OK;
        const hl_job job = queue.front();
        queue.pop_front();
        held.unlock();
        return hl_job_run(job);
    }

private:
    hl_job_system system_ = make<hl_job_system>();
    hl_profiler profiler_ = make<hl_profiler>();
};

}  // namespace

TEST_CASE("loads are decoded only on the threads that the engine lends, and its profiler is told") {
    Jobs jobs;
    Game game(2, true, jobs.lend());
    const Asset model = game->load("a.gltf");
    game.frames();
    CHECK((!model.is_done() && game.reads.empty() && !jobs.queue.empty()));
    std::thread lent([&] {
        while (!model.is_done()) jobs.run_one();
    });
    const auto id = lent.get_id();
    game.until([&] { return model.is_done(); });
    lent.join();
    game.streamer.reset();
    CHECK((jobs.decoders == std::set{id} && jobs.spans.count("pump") > 20));
    const auto [first, last] = jobs.spans.equal_range("write");
    CHECK(std::any_of(first, last, [](const auto& span) { return span.second == "a.tga"; }));
}

TEST_CASE("a job that is still queued when its streamer is destroyed does nothing") {
    Jobs jobs;
    Game game(2, true, jobs.lend());
    const Asset model = game->load("a.gltf");
    game.streamer.reset();
    REQUIRE(!jobs.queue.empty());
    CHECK((jobs.run_one() == HL_ERROR_BAD_HANDLE && game.reads.empty()));
}
