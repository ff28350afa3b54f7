from eventlens.charts.network import selection


def test_top_k_keeps_each_markers_strongest(edges):
    assert list(selection.strongest(edges, 4, per_marker=1)["head"]) == [1, 4, 3]


def test_a_neighbourhood_grows_either_way_by_depth(edges):
    found = [sorted(selection.neighbourhood(edges, 2, depth, most=9)) for depth in (1, 2)]
    assert found == [[0, 2, 3], [0, 1, 2, 3, 4]]


def test_the_readable_part_stays_connected(edges):
    assert list(selection.readable_part(edges, 3)) == [0, 1, 2]


def test_the_readable_part_has_the_edges_that_passed_before_any_candidate(edges):
    edges["standing"] = ["together", "together", "candidate", "candidate"]
    assert list(selection.readable_part(edges, 4)) == [0, 1, 3, 4]


def test_a_link_with_no_direction_has_its_own_label_and_the_usual_address(edges):
    edges = edges.assign(standing=["triggers", "together", "candidate", "together"]).tail(2)
    assert selection.edge_labels(edges) == ["<a & b> → c", "c ↔ d"]
    assert selection.edge_names(edges) == ["<a & b> → c", "c → d"]
