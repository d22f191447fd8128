from tabrl.agents.episode_buffer import EpisodeBuffer
from tests.agents.helpers import create_step


def test_steps_survive_growth_and_drain_in_reverse():
    buffer = EpisodeBuffer()
    for time in range(600):
        if buffer.is_full():
            buffer.grow()
        buffer.append(create_step(state=time, pair=2 * time, reward=-time))
    steps = [
        (buffer.states[index], buffer.pairs[index], buffer.rewards[index])
        for index in buffer.drain_reversed()
    ]
    assert steps == [(time, 2 * time, -time) for time in reversed(range(600))]
    assert not buffer.drain_reversed()
