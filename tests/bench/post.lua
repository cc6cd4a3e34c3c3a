-- For wrk: posts the file that the first argument names, with a new random ID each time if the
-- second is "ids", and prints the replies, the failures, the seconds and the p99 in milliseconds.
local before, after

function init(arguments)
  local file = assert(io.open(arguments[1], "rb"))
  wrk.method, wrk.body = "POST", file:read("*a")
  file:close()
  if arguments[2] == "ids" then
    wrk.headers["Idempotency-Key"] = string.rep("@", 32)
    local whole = wrk.format()
    local first, last = whole:find(wrk.headers["Idempotency-Key"], 1, true)
    before, after = whole:sub(1, first - 1), whole:sub(last + 1)
    math.randomseed(tonumber(arguments[3]))
    local random = function() return math.random(0, 0x7fffffff) end
    request = function()
      return before .. string.format("%08x%08x%08x%08x", random(), random(), random(), random())
        .. after
    end
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("result %d %d %f %f", summary.requests,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    summary.duration / 1e6, latency:percentile(99) / 1e3))
end
