---@meta

---@alias Scene string|integer A registered name, a path, or a registered id.
---@alias Priority "low"|"normal"|"high"|"urgent"
---@alias BuildType "Texture"|"Model"|"Sound"|"Shader"|"Material"|"Scene"|"Terrain"|"Other"

---@class GpuMemory
---@field usedBytes integer What textures and meshes take.
---@field peakBytes integer
---@field cachedBytes integer Of that, what unused assets take.
---@field detailBytes integer Of that, what the streamed levels above the coarsest take.
---@field blurred integer How many assets are below their wanted level and have none on its way.

---@class Engine
---@field asyncLoading boolean With this off, loads block.
---@field onSceneLoaded fun(handler: fun(name: string, group: integer)): fun() For each scene change: adds a handler, and returns what removes it. One can also be assigned.
---@field onSceneFailed fun(handler: fun(error: string, group: integer)): fun() Likewise, for added scenes too.
---@field setMaxResourceLoadingThreads fun(count: integer) With 0, decoding happens inside the budget.
---@field getQueuedResourceCount fun(): integer The assets that are on their way.
---@field isAsyncThread fun(): boolean Whether the script runs inside an async scope.
---@field commitThreadQueue fun() Uploads now all that async scopes have recorded.
---@field getGpuMemory fun(): GpuMemory
---@field spawn fun(body: function, ...: any) Runs a coroutine, which is resumed once a frame.
---@field waitUntil fun(condition: fun(): any) Yields until the condition holds.
Engine = {}

---@class ThreadPoolManager
---@field initialize fun(count?: integer) Default: one thread for each core.
---@field shutdown fun(cancel?: boolean) Finishes or cancels the game's tasks, and stops the threads.
---@field getQueueSize fun(): integer The tasks that have not started.
ThreadPoolManager = {}

---@class OverallProgress
---@field totalProgress number From 0 to 1. It never falls while builds are active.
---@field totalBuilds integer
---@field completedBuilds integer
---@field failedBuilds integer
---@field currentBuildName string Empty if there is none.
---@field currentBuildType BuildType|""
---@field hasActiveBuilds boolean

---@class ResourceProgress
---@field hasActiveBuilds fun(): boolean
---@field getOverallProgress fun(): OverallProgress
---@field startBuild fun(id: integer, type: BuildType, name: string)
---@field updateProgress fun(id: integer, progress: number)
---@field completeBuild fun(id: integer)
---@field failBuild fun(id: integer, cause?: string)
ResourceProgress = {}

---@class LoadOptions
---@field allowActivation? boolean With false, the load waits at Ready.
---@field strict? boolean A missing asset fails the load.
---@field unloadFirst? boolean
---@field showAtOnce? boolean
---@field applyEnvironment? boolean
---@field persistent? boolean An added scene outlives scene changes.
---@field position? number[]
---@field rotation? number[] Three angles in degrees, or a quaternion.
---@field scale? number|number[]
---@field priority? Priority

---@class SceneLoad
---@field progress number Exactly 0.9 at Ready, and 1 when done.
---@field stage "Reading"|"Loading"|"Ready"|"Done"|"Failed"|"Cancelled"
---@field allowActivation boolean
---@field isDone boolean
---@field group integer
---@field assetCount integer
---@field assetsLoaded integer
---@field error string?
---@field problems string[]
---@field activate fun(self: SceneLoad)
---@field cancel fun(self: SceneLoad)
---@field wait fun(self: SceneLoad): boolean, string? Yields until it has ended, or is held at Ready.

---@class SceneManager
---@field loadScene fun(scene: Scene, options?: LoadOptions): SceneLoad Behind the loading screen.
---@field loadAsync fun(scene: Scene, options?: LoadOptions): SceneLoad
---@field loadAdditiveAsync fun(scene: Scene, options?: LoadOptions): SceneLoad
---@field unload fun(group: integer): boolean
---@field setPriority fun(group: integer, priority: Priority) Raises or lowers the priority of the load of this group.
---@field getSceneLoader fun(group: integer, index: integer): SceneLoader? That of a revealed entity, if it has one.
---@field setLoadingScene fun(scene: Scene?)
---@field loadingDelay number In seconds.
---@field waitForZones boolean Whether the loading screen waits for the zones around the viewers. True at first.
---@field waitForDetail boolean Whether the loading screen stays until the first view is sharp. False at first.
---@field isSharp boolean Read-only. Whether what the viewers see has its wanted levels, or the best that fit.
---@field moveOrigin fun(x: number, y: number, z: number) Makes this position the origin, and moves every group to match.
---@field getOrigin fun(): number, number, number The sum of those moves.
---@field getZoneProgress fun(x: number, y: number, z: number): number, integer 1 once all there have ended; how many failed.
---@field loading boolean Read-only.
---@field loadingProgress number Read-only.
---@field currentScene string? Read-only.
---@field holdLoading fun() Keeps the loading screen up after the swap. A failed load releases it, and so does an error in the script that holds it.
---@field releaseLoading fun()
---@field preloadScene fun(scene: Scene)
---@field getPreloadProgress fun(scene: Scene): number, string? 1 when the scene is in. If the preload has failed: 0, and the error.
---@field cancelPreload fun(scene: Scene)
SceneManager = {}

---@class SceneLoader
---@field scene string
---@field additive boolean
---@field applyEnvironment boolean
---@field loadOnStart boolean
---@field activateWhenReady boolean
---@field progress number
---@field finished boolean
---@field group integer?
---@field load SceneLoad? Its latest load, to wait for.
---@field begin fun(self: SceneLoader)
---@field activate fun(self: SceneLoader)

---@class Handle
---@field path string
---@field state "Queued"|"Reading"|"Decoding"|"Uploading"|"Waiting"|"Ready"|"Failed"
---@field progress number
---@field isDone boolean
---@field isReady boolean
---@field error string?
---@field problems string[]
---@field totalBytes integer? For a download that is ready: the bytes that its paths take in the build.
---@field missingBytes integer? How many of those are on a server, and not in the cache.
---@field residentLevel integer? For a streamed texture or model that is ready: its level on the GPU. 0 is the finest.
---@field wantedLevel integer?
---@field setWant fun(self: Handle, pixelsPerUnit: number, importance?: number) 0 is its coarsest, and `math.huge` all of it, as at first.
---@field wait fun(self: Handle): boolean, string? Yields until it has ended.
---@field setPriority fun(self: Handle, priority: Priority) Raises or lowers it. The asset has the highest of all its requests.
---@field release fun(self: Handle) Lets go now, without waiting for Lua to collect it.

---@class Batch
---@field progress number
---@field isDone boolean
---@field total integer
---@field loaded integer
---@field failures string[]
---@field error string? The first failure.
---@field wait fun(self: Batch): boolean, string?
---@field setPriority fun(self: Batch, priority: Priority)
---@field setWant fun(self: Batch, pixelsPerUnit: number, importance?: number)
---@field release fun(self: Batch)

---@class AssetLoader
---@field load fun(path: string, priority?: Priority): Handle
---@field preload fun(paths: string[], priority?: Priority): Batch
---@field getDownloadSize fun(paths: string[]): Handle Finds out how many bytes of a cooked build they still need.
---@field download fun(paths: string[]): Handle Fetches those bytes into the cache, and loads nothing.
---@field clearCache fun()
---@field startStreaming fun() What is loaded from now on is ready at its coarsest level, and then sharpens.
---@field gpuBudget number The most MiB for textures and meshes; `math.huge` is unlimited. A budget turns streaming on.
---@field uploadBudget number Milliseconds in each frame; `math.huge` is unlimited.
AssetLoader = {}
