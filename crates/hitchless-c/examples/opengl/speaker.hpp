// Plays music in a loop on an audio thread. It has no sound device, and keeps the samples in place of one.
#pragma once

#include <atomic>
#include <chrono>
#include <hitchless.hpp>
#include <thread>
#include <vector>

class Speaker {
public:
    explicit Speaker(const hitchless::Asset& music) : format_(music.music()), stream_(music.open_music()) {
        stream_.set_loop();
        thread_ = std::thread([this] { play(); });
    }
    ~Speaker() { stop(); }

    const hl_music& format() const { return format_; }
    uint64_t position() const { return stream_.state().position; }

    // Gives all that has been played, frame after frame.
    const std::vector<float>& stop() {
        is_on_ = false;
        if (thread_.joinable()) thread_.join();
        return played_;
    }

private:
    // Every 10 ms, as a device's callback would.
    void play() {
        std::vector<float> block(size_t{format_.sample_rate} / 100 * format_.channels);
        for (auto due = std::chrono::steady_clock::now(); is_on_;) {
            const size_t frames = stream_.read(block.data(), block.size() / format_.channels);
            played_.insert(played_.end(), block.data(), block.data() + frames * format_.channels);
            std::this_thread::sleep_until(due += std::chrono::milliseconds(10));
        }
    }

    hl_music format_;
    hitchless::MusicStream stream_;
    std::vector<float> played_;
    std::atomic<bool> is_on_{true};
    std::thread thread_;
};
