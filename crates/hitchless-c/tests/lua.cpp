#include <algorithm>
#include <lua.hpp>

#include "game.hpp"

namespace {

struct Scripted {
    Game game;
    std::unique_ptr<lua_State, void (*)(lua_State*)> lua{luaL_newstate(), lua_close};
    std::string errors;

    Scripted() {
        luaL_openlibs(lua.get());
        run("Engine = { own = 'kept' }");
        game->open_lua(lua.get());
    }

    // Gives what the script returns, or its error.
    std::string run(const std::string& script) const {
        lua_State* state = lua.get();
        if (luaL_loadbuffer(state, script.data(), script.size(), "=test") == 0) lua_pcall(state, 0, 1, 0);
        lua_getglobal(state, "tostring");
        lua_insert(state, -2);
        lua_call(state, 1, 1);
        std::string text = lua_tostring(state, -1);
        lua_pop(state, 1);
        CHECK(lua_gettop(state) == 0);
        return text;
    }

    void frames() {
        for (int frame = 0; frame < 30; frame++) {
            game->pump();
            errors += game->update_lua(lua.get());
        }
    }
};

}  // namespace

TEST_CASE_FIXTURE(Scripted, "a script in the engine's own state changes scene, waits, and hears events") {
    run(R"(Engine.onSceneLoaded(function(name) heard = name end)
           Engine.spawn(function()
             SceneManager.loadScene("old.scene.json"):wait()
             went_well = SceneManager.loadAsync("new.scene.json"):wait()
           end))");
    frames();
    CHECK((game.names() == Names{"new"} && errors.empty()));
    CHECK(run("return heard .. ' ' .. tostring(went_well) .. ' ' .. Engine.own") ==
          "new.scene.json true kept");
}

TEST_CASE_FIXTURE(Scripted, "a script loads the very asset that the engine does") {
    run("model = AssetLoader.load('a.gltf')");
    frames();
    CHECK(
        (game->load("a.gltf").is_ready() && std::count(game.reads.begin(), game.reads.end(), "a.gltf") == 1));
    run("model = nil; collectgarbage(); AssetLoader.clearCache()");
    game->set_cache_limit(0);
    game.until([&] { return game.gpu.empty(); });
}

TEST_CASE_FIXTURE(Scripted, "a script reaches an entity's SceneLoader") {
    game.files["door.scene.json"] =
        R"({"entities": [{"components": {"SceneLoader": {"scene": "new.scene.json", "load_on_start": false}}}]})";
    const uint64_t group = game->load_scene("door.scene.json", HL_SCENE_BLOCKING).info().group;
    run("SceneManager.getSceneLoader(" + std::to_string(group) + ", 0):activate()");
    frames();
    CHECK(game.names() == Names{"new"});
}

TEST_CASE_FIXTURE(Scripted, "errors name the script's line, and a call from inside a pump is refused") {
    run("Engine.spawn(function()\n AssetLoader.load(7)\n end)");
    std::string inside;
    game.on_spawn = [&](const hl_entity&) { inside = run("SceneManager.holdLoading()"); };
    game->load_scene("old.scene.json");
    frames();
    CHECK(errors == "test:2: AssetLoader.load: argument 'path' must be a string, not 7");
    CHECK(doctest::String(inside.c_str()) == doctest::Contains("refused inside"));

    const std::unique_ptr<lua_State, void (*)(lua_State*)> other{luaL_newstate(), lua_close};
    CHECK(status_of([&] { game->update_lua(other.get()); }) == HL_ERROR_BAD_ARGUMENT);
    CHECK(hl_lua_update(game->handle(), lua.get(), nullptr) == HL_OK);
    CHECK(status_of([&] { game->open_lua(nullptr); }) == HL_ERROR_BAD_ARGUMENT);
}

TEST_CASE_FIXTURE(Scripted, "the streamer may go before the state, and takes what scripts hold with it") {
    run("model, batch = AssetLoader.load('a.gltf'), AssetLoader.preload({ 'a.tga' })");
    frames();
    REQUIRE(!game.gpu.empty());
    game.streamer.reset();
    CHECK(game.gpu.empty());
    CHECK(doctest::String(run("return model.state").c_str()) == doctest::Contains("released"));
    CHECK(doctest::String(run("return SceneManager.loading").c_str()) ==
          doctest::Contains("has been destroyed"));
    CHECK(run("return AssetLoader.load('a.tga').state") == "Failed");
}

TEST_CASE_FIXTURE(Scripted, "the state may go before the streamer, and releases what it holds") {
    run("model = AssetLoader.load('a.gltf')");
    frames();
    game->set_cache_limit(0);
    REQUIRE(!game.gpu.empty());
    lua.reset();
    game.until([&] { return game.gpu.empty(); });
}
