// The Lua that runs on the server. KEYS[1] is the hash of values, and KEYS[2] the sorted set of their keys.
// All values are in one hash, so that eviction or a stray DEL takes `meta` with them and the store is refused.
// The sorted set indexes the keys, so that a list touches its own prefix alone.

export const PAGE_SIZE = 4096;

/** How many digits of each of the server's 40-digit random names go into a term. */
export const NAME_LENGTH = 16;

/** The field of the hash that holds the sync mark: see term.ts. No key starts with a dot. */
const SYNC_MARK = ".synced";

/** In place of a new sync mark, it leaves the present one. */
export const KEEP_MARK = "keep";

const INFO = `
  local function info(section)
    local text = redis.pcall('INFO', section)
    return type(text) == 'string' and text or ''
  end`;

export const LIST: string = `
  local keys = redis.call('ZRANGEBYLEX', KEYS[2], ARGV[1], ARGV[2], 'LIMIT', 0, ${PAGE_SIZE})
  return { keys, #keys > 0 and redis.call('HMGET', KEYS[1], unpack(keys)) or {} }`;

/** The lowest key from ARGV[1] on, in a list of one or none. */
export const FIRST_KEY = "return redis.call('ZRANGEBYLEX', KEYS[2], '[' .. ARGV[1], '+', 'LIMIT', 0, 1)";

/** One script, so that all parts are of one server, and so that it sees no more than a swap will. */
export const READ_TERM: string = `${INFO}
  local mark = redis.pcall('HGET', KEYS[1], '${SYNC_MARK}')
  local facts = info('server') .. info('replication') .. info('stats') .. info('commandstats')
  return { facts, type(mark) == 'string' and mark or '', redis.call('TIME') }`;

/**
 * Answers `{ 0 }`, or `{ 1 }` and, for a wait for replicas, INFO replication from just before the write. An empty
 * `term` or `guardKey` checks nothing. Where INFO does not answer it ignores `term` and `start`, or with `needsInfo` fails.
 */
export const SWAP: string = `${INFO}
  local key, value, hasExpected, expected, term, guardKey, guardValue, needsInfo, newMark, hasStart, start = unpack(ARGV)
  local replication, present = '', nil
  if term ~= '' or needsInfo ~= '' then
    -- Before Redis 5 a script may not write after INFO without this.
    if redis.replicate_commands then redis.replicate_commands() end
    replication = info('replication')
    if replication:find('role:slave', 1, true) then return redis.error_reply('READONLY This server is a replica') end
    local run, stream = info('server'):match('run_id:(%x+)'), replication:match('master_replid:(%x+)')
    present = run and stream and run:sub(1, ${NAME_LENGTH}) .. '.' .. stream:sub(1, ${NAME_LENGTH}) .. '.'
    if not present and needsInfo ~= '' then return redis.error_reply('NOTERM This server does not show its term') end
  end
  local function isPresent(id) return id:sub(1, #present) == present end

  if term ~= '' and present and not isPresent(term) then return { 0 } end
  if hasStart ~= '' and present and present:match('^%x+') ~= start then return { 0 } end
  if guardKey ~= '' and redis.call('HGET', KEYS[1], guardKey) ~= guardValue then return { 0 } end
  if redis.call('HGET', KEYS[1], key) ~= (hasExpected ~= '' and expected) then return { 0 } end
  redis.call('ZADD', KEYS[2], 0, key)
  redis.call('HSET', KEYS[1], key, value)

  if present then
    local oldMark = redis.call('HGET', KEYS[1], '${SYNC_MARK}') or ''
    local mark = (newMark == '' or isPresent(newMark)) and newMark or oldMark
    if mark ~= '' then
      -- A full resynchronization copies the mark, so each swap takes it from the replicas again.
      redis.set_repl(redis.REPL_SLAVE)
      redis.call('HSET', KEYS[1], '${SYNC_MARK}', '')
      redis.set_repl(mark == oldMark and redis.REPL_NONE or redis.REPL_AOF)
    end
    if mark ~= '' or oldMark ~= '' then redis.call('HSET', KEYS[1], '${SYNC_MARK}', mark) end
  end
  return { 1, needsInfo == 'replicas' and replication or '' }`;
