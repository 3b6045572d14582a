"""A remembered caller is confirmed only for as long as a fresh lookup would give the same."""

import asyncio

import pytest

from briareus_store import aliases, keys, removal
from tests.support.ledger import OWNER, drain, submit

CHANGES = {
    "revoked": lambda _, sql, jobs: keys.revoke(sql, keys.every(sql)[0].id),
    "alias moved": lambda _, sql, jobs: aliases.put(sql, OWNER, "orders", jobs[1].id),
    "alias deleted": lambda _, sql, jobs: aliases.delete(sql, OWNER, "orders"),
    "dataset deleted": lambda database, _, jobs: removal.delete_dataset(database, OWNER, jobs[0].dataset_id),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_seen_at_once(database, change):
    jobs = submit(database), submit(database)
    drain(database)
    with database.write() as connection:
        key = keys.create(connection, OWNER)
        aliases.put(connection, OWNER, "orders", jobs[0].id)
        caller = keys.identify(connection, key, "orders")

    async def before_and_after():
        known = keys.KnownCallers(database)
        known.remember(key, "orders", caller)
        before = await known.confirmed(key, "orders"), await known.confirmed("another key", "orders")
        with database.read() as connection:
            CHANGES[change](database, connection, jobs)
            connection.commit()
        after = await known.confirmed(key, "orders")
        await known.glance.close()
        return *before, after

    assert asyncio.run(before_and_after()) == (caller, None, None)
