-- What is best said in Lua: modules with properties, event handlers, and coroutines.

local runtime = {}
local handlers, routines, errors = {}, {}, {}
-- The owners and coroutines that the loading screen is held for.
local holders = setmetatable({}, { __mode = "k" })

local function expect_function(value, call, name)
  if type(value) ~= "function" then
    error(call .. ": argument '" .. name .. "' must be a function, not " .. type(value), 3)
  end
end

local function without(list, is_gone)
  local kept = {}
  for _, item in ipairs(list) do
    if not is_gone(item) then kept[#kept + 1] = item end
  end
  return kept
end

-- Gives the global table `name` properties, keeping any that the game has given it. Setting a name that
-- it lacks is an error; in a table of the game's, only if that name is nearly a property.
function runtime.module(name, getters, setters, did_you_mean)
  local is_games = type(_G[name]) == "table"
  local module = is_games and _G[name] or {}
  local function hint(key)
    local names = {}
    for known in pairs(getters) do names[#names + 1] = known end
    return did_you_mean(tostring(key), names)
  end
  local meta = {}
  for key, value in pairs(getmetatable(module) or {}) do meta[key] = value end
  local index, new_index = meta.__index, meta.__newindex
  function meta.__index(self, key)
    if getters[key] then return getters[key]() end
    if type(index) == "function" then return index(self, key) end
    return index and index[key]
  end
  function meta.__newindex(self, key, value)
    if setters[key] then
      setters[key](value)
    elseif getters[key] then
      error(name .. "." .. key .. " is read-only", 2)
    elseif type(new_index) == "function" then
      new_index(self, key, value)
    elseif not is_games or hint(key) ~= "" then
      error(name .. ' has no property "' .. tostring(key) .. '"' .. hint(key), 2)
    else
      rawset(new_index or self, key, value)
    end
  end
  _G[name] = setmetatable(module, meta)
  return module
end

function runtime.note_holder(owner)
  holders[owner or runtime.owner or coroutine.running() or runtime] = true
end

-- A script that has failed would never let the loading screen go.
function runtime.note_failure(owner)
  if holders[owner] then runtime.release_loading() end
end

function runtime.forget_holder()
  holders[runtime.owner or coroutine.running() or runtime] = nil
end

local function resume(routine, ...)
  local before = runtime.owner
  runtime.owner = routine.owner
  local ok, problem = coroutine.resume(routine.thread, ...)
  runtime.owner = before
  if not ok then
    errors[#errors + 1] = problem
    pcall(runtime.note_failure, routine.owner or routine.thread)
  end
  routine.is_over = routine.is_over or coroutine.status(routine.thread) == "dead"
end

local function start(owner, body, ...)
  -- Lua 5.1 makes coroutines only of Lua functions.
  local routine = { thread = coroutine.create(function(...) body(...) end), owner = owner }
  routines[#routines + 1] = routine
  resume(routine, ...)
end

function runtime.spawn(body, ...)
  expect_function(body, "Engine.spawn", "body")
  start(runtime.owner, body, ...)
end

local function wait_until(condition)
  while not condition() do
    local thread, is_main = coroutine.running()
    if not thread or is_main then
      error("only a coroutine can wait; start one with Engine.spawn", 3)
    end
    coroutine.yield()
  end
end

function runtime.waitUntil(condition)
  expect_function(condition, "Engine.waitUntil", "condition")
  wait_until(condition)
end

-- The method `wait` of all that loads.
function runtime.wait(self)
  if type(self) ~= "userdata" then error("wait: argument 'self' is missing; call it with a colon", 2) end
  wait_until(function() return self.isDone or (self.stage == "Ready" and not self.allowActivation) end)
  return self.error == nil, self.error
end

-- An event's getter and setter. Calling it adds a handler; assigning replaces the assigned one.
function runtime.event(name)
  local remove_assigned
  local function add(body)
    expect_function(body, "Engine." .. name, "handler")
    local handler = { name = name, body = body, owner = runtime.owner }
    handlers[#handlers + 1] = handler
    return function() handler.is_over = true end
  end
  return function() return add end, function(body)
    if body ~= nil then expect_function(body, "Engine." .. name, "handler") end
    if remove_assigned then remove_assigned() end
    remove_assigned = body and add(body)
  end
end

function runtime.fire(name, ...)
  for _, handler in ipairs(without(handlers, function(each) return each.name ~= name end)) do
    if not handler.is_over then start(handler.owner, handler.body, ...) end
  end
end

function runtime.disown(owner)
  for _, list in ipairs({ handlers, routines }) do
    for _, item in ipairs(list) do item.is_over = item.is_over or item.owner == owner end
  end
end

local function is_over(item) return item.is_over end

function runtime.update()
  for index = 1, #routines do
    if not routines[index].is_over then resume(routines[index]) end
  end
  handlers, routines = without(handlers, is_over), without(routines, is_over)
  local found = errors
  errors = {}
  return found
end

return runtime
