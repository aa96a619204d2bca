import pytest

from tests.objects import pod


@pytest.fixture
def check(write, cli):
    write(".git/HEAD", "")
    write("app/web.yaml", pod())
    write("app/plain/a.txt", "")

    def run(entry, *arguments):
        write("app/kustomization.yaml", f"namePrefix: a-\n{entry}\n")
        return cli("check", *arguments)

    return run


@pytest.mark.parametrize(
    "entry",
    [
        "resources: [web.yaml, gone.yaml]",
        "bases: [../gone]",
        "components: [plain]",
        "patches: [{path: gone.yaml}]",
        "patchesStrategicMerge: [gone.yaml]",
        "replacements: [{path: gone.yaml}]",
        "configMapGenerator: [{name: a, files: [key=gone.txt]}]",
        "secretGenerator: [{name: a, envs: [gone.env], literals: [a=hunter2]}]",
    ],
)
@pytest.mark.parametrize("how", [(), ("--skip-non-manifests", "app/kustomization.yaml")])
def test_what_kustomize_would_not_find_is_an_error(check, entry, how):
    ran = check(entry, *how)
    assert ran.status == 2
    assert "app/kustomization.yaml:2:" in ran.err and "kustomize would fail" in ran.err
    assert "hunter2" not in ran.err


def test_a_near_miss_is_named(check):
    assert "did you mean `web.yaml`" in check("resources: [web.yml]").err
    assert "did you mean" not in check("resources: [db.yaml]").err


@pytest.mark.parametrize(
    ("entry", "files"),
    [
        ("resources: [web.yaml, 'https://host.invalid/a', github.com/a/b]", {}),
        ("resources: ['${ENVIRONMENT}/a.yaml']", {}),
        ("resources: [../../sibling/base]", {}),
        ("patchesStrategicMerge: ['{kind: Pod}']", {}),
        ("secretGenerator: [{name: a, files: [pki/tls.key]}]", {"app/.gitignore": "pki/"}),
        ("resources: [../build]", {".gitignore": "/build/"}),
        ("resources: [all.yaml]", {"app/post-render.sh": "cat > all.yaml"}),
        ("resources: [all.yaml]", {"Makefile": "a:\n\thelm template . >$(APP)/all.yaml"}),
        ("resources: [../vendor/base]", {".gitmodules": '[submodule "v"]\n\tpath = vendor'}),
    ],
)
def test_what_comes_from_elsewhere_or_later_is_no_error(check, write, entry, files):
    for name, text in files.items():
        write(name, text)
    assert check(entry).status == 0


def test_a_script_that_only_reads_the_file_does_not_make_it(check, write):
    write("Makefile", "a:\n\tkubectl apply -f app/all.yaml > small.yaml")
    assert check("resources: [all.yaml]").status == 2


def test_only_a_kustomization_that_was_asked_for_is_reported(check):
    assert check("resources: [gone.yaml]", "app/web.yaml").status == 0
