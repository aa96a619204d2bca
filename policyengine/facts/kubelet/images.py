"""Whether a kubelet can parse the name of a container's image."""

from policyengine.facts.subject import Container
from policyengine.language.declare import fact_of
from policyengine.manifests.unknowns import placeholder_at
from policyengine.model.kubelet import images


@fact_of(Container)
def image_fault(container: Container) -> str | None:
    """Why a kubelet cannot parse its image. Absent too if that is blank, or has a placeholder."""
    written, image = container.subject.written, container.image
    if not image.strip() or (fault := images.image_fault(image)) is None:
        return None
    path = (*(container.model.path or ()), "image")
    is_unknown = path in written.stood_in or (written.templated and placeholder_at(path, image))
    return None if is_unknown else fault
