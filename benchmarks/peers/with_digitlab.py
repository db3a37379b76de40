"""digitlab's trainer, measured in the same way as its peers."""

from benchmarks.peers import work
from digitlab.model.scoring import Network, choose_engine
from digitlab.process import keep_freed_memory, tune_threads
from digitlab.settings.params import Train
from digitlab.training.trainer import Trainer


def train(seed: int) -> Network:
    params = Train(**vars(work.params) | {"seed": seed})
    trainer = Trainer(params, work.inputs, work.labels, work.classes)
    for _ in trainer.run():
        pass
    return trainer.network


tune_threads()
keep_freed_memory()
work.measure(
    train, lambda network: network.scores(work.test_inputs, choose_engine(compiled=True)).argmax(1)
)
