// The engine's own Lua, with the library's globals in it.
#pragma once

#include <hitchless.hpp>
#include <memory>

#ifdef WITH_LUA
#include <lua.hpp>

class Script {
public:
    // Runs a file that has been loaded as HL_TYPE_BYTES.
    Script(const hitchless::Streamer& streamer, const hitchless::Asset& file) : streamer_(streamer) {
        lua_State* lua = lua_.get();
        luaL_openlibs(lua);
        streamer.open_lua(lua);
        const hl_bytes text = file.bytes();
        const std::string name = std::string("@") + file.info().path;
        if (luaL_loadbufferx(lua, reinterpret_cast<const char*>(text.data), text.data_size, name.c_str(),
                             "t") != 0 ||
            lua_pcall(lua, 0, 0, 0) != 0) {
            throw std::runtime_error(lua_isstring(lua, -1) ? lua_tostring(lua, -1) : "the script has failed");
        }
    }

    // After each pump.
    void update() const {
        const std::string errors = streamer_.update_lua(lua_.get());
        if (!errors.empty()) throw std::runtime_error(errors);
    }

private:
    const hitchless::Streamer& streamer_;
    std::unique_ptr<lua_State, void (*)(lua_State*)> lua_{luaL_newstate(), lua_close};
};

#else

struct Script {
    Script(const hitchless::Streamer&, const hitchless::Asset&) {
        throw std::runtime_error("scripts need a library built with the feature lua54 or luajit");
    }
    void update() const {}
};

#endif
