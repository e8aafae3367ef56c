"""Stores a policy with a digest in the place of each word list.

Every job keeps a copy of its policy, and would otherwise have to write and read the lists too.
"""

from functools import lru_cache
from typing import Any

from sqlalchemy.orm import Session

from reelguard.db.database import upsert
from reelguard.policies.tables import WordListRow
from reelguard.policy import Policy
from reelguard.words.lists import BY_DIGEST, WordList

_LISTS = ("words", "exceptions")


def policy_body(policy: Policy) -> dict[str, Any]:
    return policy.model_dump(mode="json", exclude_defaults=True, context=BY_DIGEST)


def store_word_lists(session: Session, policy: Policy) -> None:
    for words in filter(None, (getattr(rule, name) for rule in policy.rules for name in _LISTS)):
        insert = upsert(session, WordListRow).values(digest=words.digest, words=list(words))
        session.execute(insert.on_conflict_do_nothing())


def read_policy(session: Session, body: dict[str, Any]) -> Policy:
    rules = [
        rule | {name: _word_list(session, rule[name]) for name in _LISTS if name in rule}
        for rule in body["rules"]
    ]
    return Policy.model_validate(body | {"rules": rules})


def _word_list(session: Session, digest: str) -> WordList:
    if not (cached := _cache_entry(digest)):
        cached.append(WordList(session.get_one(WordListRow, digest).words))
    return cached[0]


@lru_cache(64)
def _cache_entry(digest: str) -> list[WordList]:
    """Empty until the list has been read. A list keeps its matcher, so that is built only once."""
    return []
