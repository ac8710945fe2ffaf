"""A database in which five racks have had a burn-in, one of them long ago, and the demo's own database."""

import time

from tests.stored_burn_ins import BurnIns
from topolabel.base.hostlist import expand
from topolabel.store.database import Database

DAY = 86400


def prepare(folder, request):
    # The take would otherwise come before or after the report's own reading, by the test's speed.
    with Database(str(folder / "topolabel.db")).transaction() as sql:
        sql.execute("UPDATE journal SET time = time - 3600")
    burn_ins, now = BurnIns(folder / "burned-in.db"), time.time()
    burn_ins.passes(expand("r001-c[01-18]"), now - 40 * DAY)
    burn_ins.passes(expand("r[002-004]-c[01-18],r006-c[02-18]"), now - 3 * DAY)
    burn_ins.fail("r006-c01", now - 3 * DAY)
