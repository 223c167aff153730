"""A pytest plugin for PyG's tests, whose induced cases would pass unrun without torch-sparse."""


def pytest_collection_modifyitems(items):
    for item in items:
        assert hasattr(item.module, "WITH_TORCH_SPARSE")
        item.module.WITH_TORCH_SPARSE = True
