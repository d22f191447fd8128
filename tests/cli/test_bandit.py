def test_equal_arms_have_zero_regret(command):
    assert command("bandit bernoulli([0.5,0.5]) --steps 20 --seeds 2 --json")["regret"] == 0
