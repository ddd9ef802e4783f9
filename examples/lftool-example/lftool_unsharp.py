from lftool import Method, Option, hookimpl


def load(setup):
    import torch.nn.functional as F

    def enlarge(tile):
        u, v, height, width, _ = tile.pixels.shape
        views = tile.pixels.reshape(u * v, 1, height, width)
        blurred = F.avg_pool2d(views, 3, 1, 1, count_include_pad=False)
        sharp = views + setup.options["amount"] * (views - blurred)
        large = F.interpolate(sharp, scale_factor=setup.scale, mode="bicubic")
        return large.reshape(u, v, *large.shape[2:], 1)

    return enlarge


@hookimpl
def register_methods(register):
    amount = Option("amount", 0.3, "How much to sharpen.", minimum=0, maximum=2)
    summary = "An unsharp mask, then bicubic"
    register(Method("unsharp", "sr", summary, load, scales=(2, 4), uses_views=False, reach=3, options=(amount,)))
