"""The limit on aliases in a file that is cut into pieces."""

from policyengine.manifests.inputs.paths import Inputs
from policyengine.manifests.inputs.piece import WHOLE_SIZE
from policyengine.manifests.reader import read_piece
from policyengine.manifests.yaml import limits

HEAD = "---\napiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\n"
# It copies some 8,000 values, which is well within the limit for each piece.
BOMB = f"# {'-' * 9000}\na0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(3)
)


def test_bombs_in_many_pieces_get_one_refusal(tmp_path):
    (path := tmp_path / "a.yaml").write_text((HEAD + BOMB) * 200)
    with Inputs([path]) as inputs:
        [error] = inputs.errors
        assert not inputs.pieces
    assert "the file's aliases expand past the limit of 200,000 values" in error.message
    assert 200 < error.line < 500


def test_another_tools_file_of_bombs_is_skipped(tmp_path):
    (tmp_path / "a.yaml").write_text(f"---\n{BOMB}" * 200)
    with Inputs([tmp_path]) as inputs:
        assert not inputs.errors
        assert [piece.skip for piece in inputs.pieces] == ["not a Kubernetes object"]


def test_the_limit_grows_with_the_file(tmp_path):
    labels = ", ".join(f"k{n}: v" for n in range(20))
    honest = f"{HEAD}# {'-' * 500}\na: &labels {{{labels}}}\nb: [{'*labels, ' * 9}]\n"
    (path := tmp_path / "a.yaml").write_text(honest * 1100)
    with Inputs([path]) as inputs:
        assert not inputs.errors
        read = [manifest for piece in inputs.pieces for manifest in read_piece(piece)]
    assert len(read) == 1100
    assert len(honest) * 1100 > WHOLE_SIZE
    assert sum(each.document.copied for each in read) > limits.ALIASED_VALUES
