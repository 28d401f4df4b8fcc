import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feint.plan.betweenness import betweenness


@given(st.integers(0, 2**32))
def test_it_agrees_with_networkx(seed):
    graph = nx.gnm_random_graph(14, seed % 30, seed)
    expected = nx.betweenness_centrality(graph, normalized=False)
    assert betweenness(nx.to_scipy_sparse_array(graph)) / 2 == pytest.approx(list(expected.values()))
