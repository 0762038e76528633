// A small engine: one streamer, with a stage, a renderer, music and a script.
#pragma once

#include "renderer.hpp"
#include "screen.hpp"
#include "script.hpp"
#include "speaker.hpp"
#include "uploader.hpp"

struct Engine {
    Uploader uploader;
    Stage stage;
    Renderer renderer;
    // It comes after what its callbacks use, and so goes before that.
    hitchless::Streamer streamer;
    std::optional<Speaker> speaker;
    std::optional<Script> script;

    // Every model that has an animation of this name or number plays it.
    std::string animation;
    // In seconds.
    float time = 0;
    // A viewer, who looks at the origin. With none, all that is there is shown from `direction`.
    std::optional<glm::vec3> eye;
    glm::vec3 direction{1, 1, 2};

    explicit Engine(const std::string& root, bool keep_data = false)
        : streamer(root, options(uploader.callbacks(), stage.host(), keep_data)) {
        streamer.set_screen(SIDE, FIELD_OF_VIEW);
    }

    // These two read their file before they return.
    void play_music(const std::string& path) { speaker.emplace(load_now(path, HL_TYPE_MUSIC)); }
    void run_script(const std::string& path) { script.emplace(streamer, load_now(path, HL_TYPE_BYTES)); }

    // All of a frame but drawing.
    void update() {
        if (eye) streamer.set_viewers({{{eye->x, eye->y, eye->z}, {}}});
        streamer.pump();
        if (script) script->update();
        time += 1.0F / 60;
    }

    static void draw_progress_bar(double progress) {
        fill(0, 0, SIDE, SIDE, {0.05, 0.08, 0.13});
        fill(50, 192, 300, 16, {0.2, 0.25, 0.3});
        fill(50, 192, int(300 * progress), 16, {1, 0.75, 0.2});
    }

    // Returns the number of draw calls.
    size_t draw() const {
        fill(0, 0, SIDE, SIDE, {0.5, 0.6, 0.7});
        const DrawList list(stage, animation, time);
        renderer.draw(list, camera());
        hitchless::check(hl_status(gl_status()));
        return list.draws.size();
    }

private:
    static constexpr float FIELD_OF_VIEW = 0.8F;

    // It points to its arguments, which last until the streamer has been made.
    static hl_streamer_options options(const hl_uploader& uploader, const hl_scene_host& host,
                                       bool keep_data) {
        auto it = hitchless::make<hl_streamer_options>();
        it.uploader = &uploader;
        it.host = &host;
        it.keep_data = keep_data;
        return it;
    }

    hitchless::Asset load_now(const std::string& path, hl_type type) const {
        auto as_type = hitchless::make<hl_asset_options>();
        as_type.asset_type = type;
        hitchless::Asset asset = streamer.load(path, as_type);
        asset.wait();
        return asset;
    }

    glm::mat4 camera() const {
        const glm::vec3 up(0, 1, 0);
        if (eye)
            return glm::perspective(FIELD_OF_VIEW, 1.0F, 0.5F, 2000.0F) * glm::lookAt(*eye, glm::vec3(0), up);
        const auto [low, high] = DrawList(stage, "", 0).bounds();
        const glm::vec3 centre = (low + high) / 2.0F;
        const float radius = glm::distance(low, high) / 2;
        return glm::perspective(FIELD_OF_VIEW, 1.0F, radius / 4, radius * 8) *
               glm::lookAt(centre + glm::normalize(direction) * radius * 2.5F, centre, up);
    }
};
