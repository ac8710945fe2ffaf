from tests.support import blocks, codes, froms, run


def test_the_demo_runs_the_main_job_and_its_files_give_the_same(tmp_path):
    result = run("demo", "--save", tmp_path)
    assert {"split-domain", "node-pending", "ib-missing-cable"} <= codes(result)
    again = run("generate", "slurm", *froms(tmp_path / "ibnetdiscover.txt", tmp_path / "nvidia-smi.txt"))
    assert "Drain:        r002-c07\nLeave alone:  r002-c[01-06,08-16] (15 victims)" in result.stdout
    assert again.stdout in result.stdout
    assert sorted(map(len, blocks(again.stdout).values())) == [9, 9, 17, *[18] * 6]


def test_no_source_says_what_to_give():
    assert "--from FILE" in run("show", exit=2).stderr
    assert "nowhere.txt: cannot read it" in run("show", "--from", "nowhere.txt", exit=2).stderr
