"""A revised model differs from the original only in the replaced options."""

from tabrl import MDP
from tabrl.model.revision import extract_raw_model, revise_model
from tests.model.helpers import create_machine_model


def test_extracted_raw_model_builds_the_same_rewards():
    mdp = create_machine_model(state_rewards={"ok": 1, "sold": 10})
    assert MDP(extract_raw_model(mdp)).storage.rewards.tolist() == [4, 9, -4, 1, 10]


def test_revision_without_options_is_the_model_itself():
    mdp = create_machine_model()
    assert revise_model(mdp) is mdp


def test_revision_keeps_other_options_and_applies_to_changes():
    options = {"state_rewards": {"ok": 1, "worn": 2}, "start": "ok", "discount": 0.5}
    mdp = create_machine_model(changes={5: create_machine_model(**options)}, **options)
    revised = revise_model(mdp, terminals=["worn"], state_rewards={"sold": 10})
    for model in (revised, revised.changes[5]):
        assert model.terminal.tolist() == [False, True, True]
        assert model.storage.rewards.tolist() == [4, 9, 2, 10]
        assert (model.start.tolist(), model.discount) == ([1, 0, 0], 0.5)
