"""The Lua scripts, put together from `lua/` and the constants that they share with Python."""

import re
from importlib import resources
from types import ModuleType

from workers.store import limits, redis_keys

_INCLUDE = re.compile(r"^-- include (\w+)$", re.MULTILINE)
_SETTLE_AND_RETURN = """
local result = main()
if charged ~= 0 then call('HINCRBY', META, 'bytes', whole(charged)) end
return result
"""


def source(name: str) -> str:
    script = _text(name)
    helpers = [_text(helper) for helper in ("common", *_INCLUDE.findall(script))]
    main = f"local function main()\n{script}\nend"
    return "\n".join([_constants(redis_keys), _constants(limits), *helpers, main, _SETTLE_AND_RETURN])


def _text(name: str) -> str:
    return (resources.files("workers.store") / "lua" / f"{name}.lua").read_text()


def _constants(module: ModuleType) -> str:
    return "\n".join(f"local {name} = {value!r}" for name, value in vars(module).items() if name.isupper())
