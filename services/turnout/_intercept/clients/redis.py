"""redis-py, sync and async. A command that is not known to only read counts as a write."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from wrapt import wrap_function_wrapper

from turnout._intercept.interceptor import active_interceptor
from turnout._intercept.places import allows_key, redis_place

# A pipeline's command is judged as it is queued.
_CLIENTS = ("client.Redis", "client.Pipeline", "cluster.RedisCluster", "cluster.ClusterPipeline")
_READS = frozenset(
    """
    AUTH BITCOUNT BITPOS CLIENT CLUSTER COMMAND DBSIZE DISCARD DUMP ECHO EVAL_RO EVALSHA_RO EXEC EXISTS
    FCALL_RO FT.AGGREGATE FT.INFO FT.SEARCH GEODIST GEOHASH GEOPOS GEOSEARCH GET GETBIT GETRANGE HELLO HEXISTS
    HGET HGETALL HKEYS HLEN HMGET HRANDFIELD HSCAN HSTRLEN HVALS INFO JSON.GET JSON.MGET JSON.TYPE KEYS LINDEX
    LLEN LPOS LRANGE MEMORY MGET MULTI OBJECT PFCOUNT PING PTTL RANDOMKEY READONLY SCAN SCARD SCRIPT SDIFF
    SELECT SINTER SISMEMBER SMEMBERS SMISMEMBER SORT_RO SRANDMEMBER SSCAN STRLEN SUNION TIME TTL TYPE UNWATCH
    WATCH XINFO XLEN XPENDING XRANGE XREAD XREVRANGE ZCARD ZCOUNT ZLEXCOUNT ZMSCORE ZRANGE ZRANGEBYLEX
    ZRANGEBYSCORE ZRANK ZREVRANGE ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE
    """.split()  # noqa: SIM905 - a list would take a line for each
)
_TWO_KEYS = ("COPY", "RENAME", "RENAMENX", "LMOVE", "BLMOVE", "RPOPLPUSH", "BRPOPLPUSH", "SMOVE")


def patch(redis: ModuleType) -> None:
    for package in ("redis", "redis.asyncio"):
        for module, _, client in (name.partition(".") for name in _CLIENTS):
            wrap_function_wrapper(f"{package}.{module}", f"{client}.execute_command", _execute)


def _execute(execute: Callable[..., Any], client: object, args: Any, kwargs: Any) -> Any:
    if args and (interceptor := active_interceptor()):
        command, *subcommand = _text(args[0]).upper().split()
        arguments = [*subcommand, *args[1:]]
        if command not in _READS:
            for key in map(_text, _keys(command, arguments) or [command]):
                if not allows_key(interceptor.settings.allow, key):
                    interceptor.write_to(redis_place(key))
    return execute(*args, **kwargs)


def _keys(command: str, arguments: Sequence[Any]) -> Sequence[Any]:
    if command in ("DEL", "UNLINK"):
        return arguments
    if command in ("MSET", "MSETNX"):
        return arguments[::2]
    if command in ("EVAL", "EVALSHA", "FCALL"):
        return arguments[2 : 2 + int(arguments[1])]
    return arguments[: 2 if command in _TWO_KEYS else 1]


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
