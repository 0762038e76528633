-- Preloads the first level behind the menu, and enters it through the loading screen.

function onStart()
  if Engine.asyncLoading then SceneManager.preloadScene(properties.scene) end
end

function onUpdate()
  entity.value = SceneManager.getPreloadProgress(properties.scene)
end

function onClick()
  SceneManager.loadScene(properties.scene)
end
