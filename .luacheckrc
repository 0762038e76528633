std = "min"
max_line_length = 120
globals = { "Engine", "ThreadPoolManager", "ResourceProgress", "SceneManager", "AssetLoader" }
files["**/*.d.lua"] = { max_line_length = false }
files["crates/hitchless-cli/demo"] = {
  std = "lua54",
  globals = { "entity", "keys", "properties", "onStart", "onUpdate", "onKey", "onClick" },
}
