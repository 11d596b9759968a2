import pytest

from fastfit.backends import settings
from fastfit.backends.cgroups import cpu_quota


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100_000}


CASES = {
    "no control groups": (None, {}, None),
    "v2, container": ("0::/", {"cpu.max": "150000 100000"}, 2),
    "v2, unlimited": ("0::/a", {"a/cpu.max": "max 100000"}, None),
    "v2, own group": ("0::/a/b", {"a/cpu.max": "max 100000", "a/b/cpu.max": "3000 1000"}, 3),
    "v2, parent": ("0::/a/b", {"a/cpu.max": "500 1000", "a/b/cpu.max": "3000 1000"}, 1),
    "v2, sibling": ("0::/a/b", {"a/c/cpu.max": "1000 1000"}, None),
    "v1, container": ("4:cpu,cpuacct:/docker/f00\n3:cpuset:/", version_1("cpu", 250_000), 3),
    "v1, unlimited": ("4:cpu,cpuacct:/", version_1("cpu", -1), None),
    "v1 beside v2": ("2:cpu:/job\n0::/", version_1("cpu", -1) | version_1("cpu/job", 200_000), 2),
    "v1, other controller": ("3:cpuset:/job\n2:cpu:/", version_1("cpu/job", 200_000), None),
}


@pytest.mark.parametrize(("groups", "files", "cpus"), CASES.values(), ids=CASES)
def test_the_least_quota_on_the_way_to_our_group(tmp_path, groups, files, cpus):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert cpu_quota(str(tmp_path)) == cpus


def test_a_quota_limits_the_threads(monkeypatch):
    monkeypatch.delenv("FASTFIT_THREADS", raising=False)
    monkeypatch.setattr(settings, "cpu_quota", lambda: 1)
    assert settings.thread_count() == 1
