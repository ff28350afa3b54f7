"""True networks and topologies."""

import io

import numpy as np
import pytest

from eventlens.intake import IntakeError, read_edges, read_topology


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "source,target\na,b\nb,c\n",
        "To;From\nb;a\nc;b\n",
        "a,b\nb,c\n",
        "0,a\n1,b\n2,c\n\n0,1\n1,2\n",
    ],
)
def test_true_networks(file, content):
    assert read_edges(file(content)).to_numpy().tolist() == [["a", "b"], ["b", "c"]]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (npy(np.eye(3, k=1)), "012"),
        (npy(np.eye(3, k=1, dtype=bool)), "012"),
        ("0,1,0\n0,0,1\n0,0,0\n", "012"),
        ("0.0e+00 5.0e-01 0\n0 0 2\n0 0 0\n", "012"),
        (",0,1,2\n0,0,1,0\n1,0,0,1\n2,0,0,0\n", "012"),
        ("0,1,2\n0,1,0\n0,0,1\n0,0,0\n", "012"),
        ("node;c;a;b\na;;;0,5\nb;1;;\nc;;;\n", "abc"),
        ("a,b,c\nFalse,True,False\nFalse,False,True\nFalse,False,False\n", "abc"),
        (",u,v,w\nu,0,1,0\nv,0,0,1\nw,0,0,0\n", "uvw"),
        ("0,1,0.5\n1,2,0.1\n1,2,0.3\n", "012"),
    ],
)
def test_square_matrices(file, content, names):
    assert read_edges(file(content)).to_numpy().tolist() == [[*names[:2]], [*names[1:]]]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[{}]]), "never unpickled"),
        (np.ones((2, 3)), "square"),
        (np.zeros((2, 2)), "zeros"),
    ],
)
def test_arrays_that_are_no_network(file, array, message):
    with pytest.raises(IntakeError, match=message):
        read_edges(file(npy(array)))


@pytest.mark.parametrize("content", ["one,other\n0,1\n1,0\n1,1\n", npy(np.ones((2, 2)))])
def test_a_topology_has_each_link_once(file, content):
    assert read_topology(file(content)).to_numpy().tolist() == [["0", "1"]]


@pytest.mark.parametrize(
    ("content", "targets"),
    [
        ("source,target,weight\na,b,0.5\na,c,0.0\na,d,-2\n", "bd"),
        ("source;target;Weight\na;b;0,5\na;c;0,00\n", "b"),
        ("is_edge,source,target\n1,a,b\n0,a,c\n", "b"),
        ("source,target,true\na,b,FALSE\na,c,TRUE\n", "c"),
        ("source,target,lag\na,b,0\na,c,1\n", "bc"),
        (",source,target\n0,a,b\n1,a,c\n", "bc"),
        ("a\tb\t2\na\tc\t0\na\td\t1\na\te\t0\n", "bd"),
        ("1,a\n2,b\n3,c\n\n1,2,0.4\n1,3,0.0\n", "b"),
    ],
)
def test_a_row_marked_with_0_is_no_edge(file, content, targets):
    for reader in (read_edges, read_topology):
        assert reader(file(content)).to_numpy().tolist() == [["a", it] for it in targets]


def test_a_list_of_absent_edges_is_refused(file):
    with pytest.raises(IntakeError, match="marked with 0"):
        read_edges(file("source,target,weight\na,b,0\n"))
