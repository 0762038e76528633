-- A pickup that is preloaded when the camera comes near, so that it appears at once.

local PREFAB, camera = "crystal.prefab.json", entity:find("camera")

local function distance()
  local a, b = camera.position, entity.position
  return math.sqrt((a[1] - b[1]) ^ 2 + (a[3] - b[3]) ^ 2)
end

local function within(metres)
  Engine.waitUntil(function() return distance() < metres end)
end

function onStart()
  within(280)
  SceneManager.preloadScene(PREFAB)
  within(170)
  local crystal = SceneManager.loadAdditiveAsync(PREFAB, { position = entity.position, scale = { 3, 3, 3 } })
  crystal:wait()
  within(30)
  SceneManager.unload(crystal.group)
  entity.text = "Crystal found"
  entity:play()
  Engine.waitUntil(function() return distance() > 150 end)
  entity.text = ""
end
