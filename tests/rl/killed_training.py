"""`PATH ALGORITHM SHARE`: trains, going on from any checkpoint at the path, and dies that far in."""

import os
import signal
import sys
from pathlib import Path

from feint.files.policy_file import read_checkpoint, write_checkpoint
from feint.rl.training import learner_named, train
from tests.rl.tasks import CORRIDOR


def train_to(path, algorithm, seed=3, dies_at=2.0):
    def save(checkpoint):
        write_checkpoint(checkpoint, path)
        if checkpoint.run.rounds_done >= dies_at * checkpoint.run.rounds:
            os.kill(os.getpid(), signal.SIGKILL)

    resume = read_checkpoint(path) if path.exists() else None
    learner = learner_named(algorithm, steps=80_000)
    return train(CORRIDOR, learner, seed, resume=resume, on_checkpoint=save, checkpoint_every_s=0)


if __name__ == "__main__":
    train_to(Path(sys.argv[1]), sys.argv[2], dies_at=float(sys.argv[3]))
