-- Renews a replica's lease by Redis's clock. Returns tasks that no live replica holds, each with its stamp.
local replicas = KEYS[1]
local me, lease_ms, task_prefix, most, may_expire_others = unpack(ARGV)

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZADD', replicas, now + lease_ms, me)

local holders = { 'anyone' }
if may_expire_others == '1' then
  holders = redis.call('ZRANGEBYSCORE', replicas, '-inf', now)
  table.insert(holders, 'anyone')
end

local orphans, room = {}, tonumber(most)
for _, holder in ipairs(holders) do
  if room == 0 then
    break
  end
  -- At random, so that replicas which look at the same time pick different tasks.
  local ids = redis.call('SRANDMEMBER', replicas .. ':' .. holder, room)
  if #ids == 0 and holder ~= 'anyone' then
    redis.call('ZREM', replicas, holder)
  end
  room = room - #ids
  for _, id in ipairs(ids) do
    local stamp = redis.call('HGET', task_prefix .. id, 'stamp')
    if stamp then
      table.insert(orphans, { id, stamp })
    else
      redis.call('SREM', replicas .. ':' .. holder, id)
    end
  end
end
return orphans
