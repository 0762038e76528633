-- Preloads the first level behind the menu, and enters it through the loading screen.

function onStart()
  -- A preload outlives the scene that has asked for it, and the island may have been left before its pickup.
  SceneManager.cancelPreload("crystal.prefab.json")
  if Engine.asyncLoading then SceneManager.preloadScene(properties.scene) end
end

function onUpdate()
  entity.value = SceneManager.getPreloadProgress(properties.scene)
end

function onClick()
  SceneManager.loadScene(properties.scene)
end
