-- The loading screen: names what is loading, waits for a key, and fades away.

local title, asset, dot = entity:find("title"), entity:find("asset"), entity:find("dot")
local time, state = 0, "loading"

SceneManager.holdLoading()
Engine.onSceneLoaded(function()
  state = "arriving"
end)
Engine.onSceneFailed(function()
  if state == "loading" then state = "fading" end
end)

function onKey(_, down)
  if down and state == "waiting" then state = "fading" end
end

function onUpdate(seconds)
  time = time + seconds
  dot.offset = { 220 * math.sin(2.5 * time), 90 }
  -- The zones around the camera come last.
  if state == "arriving" and SceneManager.loadingProgress == 1 then
    state, title.text = "waiting", "Press any key to continue"
  end
  asset.text = SceneManager.loadingProgress < 1 and ResourceProgress.getOverallProgress().currentBuildName or ""
  if state == "fading" then
    entity.alpha = math.max(entity.alpha - seconds / 0.5, 0)
    if entity.alpha == 0 then SceneManager.releaseLoading() end
  end
end
