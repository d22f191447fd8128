"""Equal code and values hash equally in any process, and different ones differently."""

import os
import subprocess
import sys
import types

from tabrl.runtime.code_hash import compute_code_hash


def test_the_hash_is_the_same_in_another_process():
    source = (
        "from tabrl.runtime.code_hash import compute_code_hash\n"
        "print(compute_code_hash(lambda x: x in {'a', 'b', 'c', 'd'}, {'e', 'f', 'g'}))"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", source], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(outputs) == 1


def test_a_module_attribute_is_hashed_however_the_module_is_held():
    def hash_holder(value):
        module = types.ModuleType("settings")
        module.REWARD = value
        return compute_code_hash(types.SimpleNamespace(config=module), lambda x: x.config.REWARD)

    assert hash_holder(1) == hash_holder(1) != hash_holder(7)


def test_values_with_the_same_digits_have_different_hashes():
    assert compute_code_hash((1, 10)) != compute_code_hash((11, 0))
