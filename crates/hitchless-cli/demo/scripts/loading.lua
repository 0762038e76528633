-- The loading screen: names what is loading, waits for a key, and fades away.

local title, asset, dot = entity:find("title"), entity:find("asset"), entity:find("dot")
local time, state = 0, "loading"

SceneManager.holdLoading()
Engine.onSceneLoaded(function()
  state, title.text = "waiting", "Press any key to continue"
end)
Engine.onSceneFailed(function()
  if SceneManager.loadingProgress < 1 then state = "fading" end
end)

function onKey(_, down)
  if down and state == "waiting" then state = "fading" end
end

function onUpdate(seconds)
  time = time + seconds
  dot.offset = { 220 * math.sin(2.5 * time), 90 }
  asset.text = state == "loading" and ResourceProgress.getOverallProgress().currentBuildName or ""
  if state == "fading" then
    entity.alpha = math.max(entity.alpha - seconds / 0.5, 0)
    if entity.alpha == 0 then SceneManager.releaseLoading() end
  end
end
