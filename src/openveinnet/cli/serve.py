"""The `serve` command."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from openveinnet.cli.long_running import LogDaysOption, keep_log, until_stopped
from openveinnet.cli.options.common import Framing
from openveinnet.cli.options.gallery import (
    DEFAULT_GALLERY,
    ClaimFmrOption,
    FirstMatcherOption,
    FpirOption,
    GalleryOption,
    KeepImagesOption,
    KeyFileOption,
    Limits,
    ShortlistOption,
)
from openveinnet.cli.options.given import secret_in
from openveinnet.support.errors import InputError

_SECRET = "OPENVEINNET_WEBHOOK_SECRET"


def serve(
    location: GalleryOption = DEFAULT_GALLERY,
    key_file: KeyFileOption = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 picks a free one.")] = 8000,
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A PEM certificate, in place of the server's own.")
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    behind_proxy: Annotated[
        bool,
        typer.Option("--behind-proxy", help="Serve plain HTTP to a proxy that encrypts it, at any address."),
    ] = False,
    admin_key_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where the first administrator's key is written.",
            show_default="in ~/.config/openveinnet",
        ),
    ] = None,
    fmr: ClaimFmrOption = None,
    fpir: FpirOption = None,
    shortlist: ShortlistOption = None,
    max_upload_mb: Annotated[int, typer.Option(metavar="N", min=1, max=256, help="For one request.")] = 16,
    log_days: LogDaysOption = None,
    webhook: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="Post each event there. Repeat it for more.")
    ] = None,
    webhook_secret_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="What signs those posts.", show_default=f"${_SECRET}")
    ] = None,
    unencrypted_webhooks: Annotated[
        bool, typer.Option("--unencrypted-webhooks", help="Allow http:// webhooks on other machines.")
    ] = False,
    keep_images: KeepImagesOption = False,
    matcher: FirstMatcherOption = None,
    *,
    limits: Limits,
    framing: Framing,
) -> None:
    """Serve a gallery over HTTP, with a page to enrol and manage people.

    Creates the gallery if there is none. If it has no access keys, makes one for an administrator, and writes
    it to a file that only you can read. Beyond this machine it speaks HTTPS, with a certificate of its own.
    """
    from openveinnet import service
    from openveinnet.gallery import Gallery
    from openveinnet.service import handover

    policy = service.Policy(
        fmr=fmr,
        fpir=fpir,
        shortlist=shortlist,
        max_upload_bytes=max_upload_mb << 20,
        **vars(limits),
        keep_images=keep_images,
        **vars(framing),
    )
    secret = secret_in(webhook_secret_file, _SECRET)
    if webhook and not secret:
        raise InputError(f"--webhook needs a secret to sign with, in --webhook-secret-file or {_SECRET}")
    webhooks = [
        service.Webhook(url, secret, unencrypted=unencrypted_webhooks) for url in dict.fromkeys(webhook or ())
    ]
    with (
        until_stopped(),
        service.Listener(host, port, tls_cert, tls_key, behind_proxy=behind_proxy) as listener,
        Gallery(location, create=True, matcher=matcher, key_file=key_file) as gallery,
        ExitStack() as sending,
    ):
        keep_log(gallery, log_days)
        app = service.create_app(gallery, policy, webhooks)
        for each in webhooks:
            sending.enter_context(closing(each.following(gallery)))
        if file := handover.first_admin_key(gallery, admin_key_file):
            typer.echo(f"The administrator's access key is in {file}")
        if certificate := listener.own_certificate(gallery):
            typer.echo(f"The server's own certificate has the SHA-256 {handover.fingerprint(certificate)}")
            if file := handover.certificate_file(gallery, certificate):
                typer.echo(f"Doors know it by their access keys. For other clients it is in {file}")
        typer.echo(f"Serving {listener.url} (API: {listener.url}/docs). Ctrl-C stops it.")
        listener.serve(app)
