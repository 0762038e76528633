local angle = 0

function onUpdate(seconds)
  angle = angle + seconds
  entity.rotation = { 0, math.sin(angle / 2), 0, math.cos(angle / 2) }
end
