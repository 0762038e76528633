-- Flies round the island. W and S change the speed, A and D the distance.

local lap, label, radius = 0, entity:find("lap"), 190

local function held(more, less)
  return (keys[more] and 1 or 0) - (keys[less] and 1 or 0)
end

function onUpdate(seconds)
  if not SceneManager.loading then
    lap = math.max(lap + seconds / properties.lap_seconds * (1 + 2 * held("KeyW", "KeyS")), 0)
    radius = math.min(math.max(radius + 60 * seconds * held("KeyA", "KeyD"), 90), 320)
  end
  local angle = 2 * math.pi * lap
  entity.position = { radius * math.cos(angle), 40, radius * math.sin(angle) }
  entity:lookAt({ 110 * math.cos(angle + 0.55), 18, 110 * math.sin(angle + 0.55) })
  label.text = "Lap " .. math.floor(lap) + 1
end
