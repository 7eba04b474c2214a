"""What calc knows of model APIs: routes, request and reply formats, SDK arguments and prices."""
