import json

import pytest

from samples import PEOPLE, run, shop_runs, step


def test_names_ids_and_addresses_reach_no_git_object_however_often_they_recur(shop):
    stored = shop.all_objects()
    assert b"cancel" in stored
    for word in (*" ".join(PEOPLE).lower().split(), "juniper", "hollow", "w7001"):
        assert word.encode() not in stored


@pytest.mark.parametrize(
    "taken",
    [
        step("a", heard="Quillon here. Please help"),
        step("a", heard="my name is quillon and i need help"),
        step("a", heard="mail quillon@example.org, says quillon"),
        step("a", heard="i live at 4 quillon road"),
        step("a", heard="quillon wants it", args={"assignee": "quillon"}),
        step("a", heard="quillon wants it", args={"customerId": "quillon_77"}),
        step("a", json.dumps({"assigned": "Quillon"})),
        step("a", json.dumps({"Quillon": {"active": True}})),
        step("a", "Customer: quillon\nPlan: basic"),
        step("a", "Error: no such file /home/quillon/a.txt for quillon"),
        step("a", "Error: Quillon Smith has no card"),
        step("a", "Error: nobody called quillon", args={"query": "quillon"}),
    ],
)
def test_a_name_is_dropped_wherever_it_stands(repo, taken):
    repo.learn([run(f"r{n}", taken, "b") for n in range(4)])
    assert b"quillon" not in repo.all_objects()


def test_a_setting_keeps_further_words_out(repo):
    repo.write("procmem.toml", 'private_words = ["Bluebird"]')
    repo.learn([run(f"r{n}", step("a", "Error: bluebird is down"), task="restart bluebird") for n in range(4)])
    assert b"restart" in repo.all_objects() and b"bluebird" not in repo.all_objects()


def test_runs_learned_one_at_a_time_still_leave_cues(repo):
    for one in shop_runs(8):
        repo.learn([one])
    assert repo.guide("get_order", task="cancel my order")["next"][0] == "cancel_order"
    assert repo.guide("get_order", task="ship my order")["next"][0] == "ship_order"
    assert b"odalys" not in repo.all_objects()
