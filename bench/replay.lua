-- Sends the requests in a file, which are separated by NUL bytes, round and round.
local requests, position = {}, 0

function init(arguments)
  for request in io.open(arguments[1], "rb"):read("*a"):gmatch("%Z+") do
    requests[#requests + 1] = request
  end
end

function request()
  position = position % #requests + 1
  return requests[position]
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status
  print(string.format("%d %d %d %d", summary.requests, summary.duration, latency:percentile(99), failed))
end
