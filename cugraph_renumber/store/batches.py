from cugraph_renumber.store.blocks import Batches as Batches
from cugraph_renumber.store.blocks import read_batches as read_batches
