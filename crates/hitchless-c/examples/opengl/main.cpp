// A small engine on OpenGL, off screen. It loads scenes or models at 60 Hz behind a progress bar, plays them,
// and prints what it has measured as JSON.

#include <iostream>
#include <sstream>

#include "engine.hpp"

using Clock = std::chrono::steady_clock;

const char* const USAGE = R"(usage: opengl [OPTION VALUE]... ROOT [SCENE]...
  --frames N           plays for N frames after the load; default: 1
  --pictures FOLDER    saves the progress bar and the last frame there
  --animation NAME     has every model play its animation of this name or number
  --music PATH         streams it in a loop
  --script PATH        runs a Lua file, which may change the scene
  --gpu-budget-mb N    streams detail within N MiB
  --eye X,Y,Z          puts a viewer there, who looks at the origin)";

struct Arguments {
    std::map<std::string, std::string> options{
        {"--frames", "1"}, {"--pictures", ""},       {"--animation", ""}, {"--music", ""},
        {"--script", ""},  {"--gpu-budget-mb", "0"}, {"--eye", ""}};
    std::string root;
    std::vector<std::string> scenes;

    explicit Arguments(const std::vector<std::string>& words) {
        auto word = words.begin();
        for (; words.end() - word >= 2 && options.count(*word) != 0; word += 2) options[word[0]] = word[1];
        if (word == words.end() || word->rfind("--", 0) == 0) throw std::runtime_error(USAGE);
        root = *word;
        scenes.assign(word + 1, words.end());
    }

    const std::string& operator[](const std::string& name) const { return options.at(name); }

    // The N numbers of an option, which commas part.
    template <size_t N = 1>
    std::array<float, N> numbers(const std::string& name) const {
        std::istringstream text(options.at(name) + ',');
        std::array<float, N> all{};
        char comma = 0;
        for (float& number : all) text >> number >> comma;
        if (!text || text.peek() != EOF)
            throw std::runtime_error(name + " takes " + std::to_string(N) + " number(s)");
        return all;
    }
};

// Waits for the next sixtieth of a second.
void end_frame(Clock::time_point& due) {
    glFlush();
    std::this_thread::sleep_until(due += std::chrono::microseconds(16667));
}

// Returns the milliseconds until all of the scenes is on the GPU.
double load(Engine& engine, const std::vector<std::string>& scenes, const std::string& pictures) {
    const auto start = Clock::now();
    std::vector<hitchless::SceneLoad> loads;
    loads.reserve(scenes.size());
    for (const auto& scene : scenes) loads.push_back(engine.streamer.load_scene(scene, HL_SCENE_ADDITIVE));
    bool is_bar_saved = pictures.empty();
    for (auto due = start;; end_frame(due)) {
        engine.update();
        if (std::all_of(loads.begin(), loads.end(), [](const auto& load) { return load.is_done(); })) break;
        double progress = 0;
        for (const auto& load : loads) progress += load.info().progress / double(loads.size());
        Engine::draw_progress_bar(progress);
        if (progress > 0.4 && !std::exchange(is_bar_saved, true)) save(pictures + "/loading.ppm");
    }
    glFinish();
    const std::chrono::duration<double, std::milli> elapsed = Clock::now() - start;
    for (const auto& load : loads) {
        const auto info = load.info();
        if (info.status != HL_OK) throw hitchless::Error(info.status, info.error);
        for (const char* lines : {info.problems, info.warnings})
            std::cerr << lines << (*lines != 0 ? "\n" : "");
    }
    return elapsed.count();
}

void run(const Arguments& arguments) {
    Engine engine(arguments.root);
    engine.animation = arguments["--animation"];
    engine.streamer.set_gpu_budget(
        uint64_t(std::max(arguments.numbers("--gpu-budget-mb")[0], 0.0F) * (1 << 20)));
    if (!arguments["--eye"].empty()) engine.eye = glm::make_vec3(arguments.numbers<3>("--eye").data());
    if (!arguments["--music"].empty()) engine.play_music(arguments["--music"]);
    const double elapsed = load(engine, arguments.scenes, arguments["--pictures"]);
    if (!arguments["--script"].empty()) engine.run_script(arguments["--script"]);

    size_t draws = 0;
    auto due = Clock::now();
    for (auto left = int64_t(arguments.numbers("--frames")[0]); left > 0; left--, end_frame(due)) {
        engine.update();
        draws = engine.draw();
    }
    if (!arguments["--pictures"].empty()) save(arguments["--pictures"] + "/scene.ppm");
    std::cout << R"({"elapsed_ms": )" << elapsed << R"(, "worst_pump_ms": )"
              << engine.streamer.stats().worst_pump_ms << R"(, "peak_gpu_bytes": )"
              << engine.uploader.peak_bytes() << R"(, "draws": )" << draws << R"(, "music_frames": )"
              << (engine.speaker ? engine.speaker->position() : 0) << "}\n";
}

int main(int count, char** words) {
    try {
        run(Arguments({words + 1, words + count}));
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
